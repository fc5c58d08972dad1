"""How a review is shown while its load check ends."""

from itertools import count

from sqlalchemy import event

from rsi_api.ledger.access import tokens
from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.views.gate import gate_step
from rsi_core.runs.steps import Loaded


def test_a_review_that_is_done_shows_its_load_check_between_whichever_reads_that_ends(ledger, team, worker):
    worker.faked = {"snapshot", "probe", "propose", "compose"}
    run = team.ended(team.submit("loop", fake=None))
    asked = {"checkout": "laptop:/shop", "current": team.person().source["surface"]}
    name, token = team.client().post(f"/runs/{run['run']}/reviews", asked)["name"], team.token()
    worker.work("adopt")
    surface = team.client().get(f"/runs/{run['run']}/steps/{name}")["review"]["surfaces"][1]
    loaded = Loaded(surface=surface, reached=0).model_dump_json()

    def shown(ends_before_read):
        ledger.sql("UPDATE steps SET state = 'ready', recorded = NULL WHERE kind = 'load'")
        with ledger.database.transaction() as session:
            caller, reads = tokens.authenticate(session, token), count()
            step = steps.named(session, lifecycle.get(session, caller, int(run["run"])), name)

            @event.listens_for(session, "do_orm_execute")
            def end_the_check(_statement):
                if next(reads) == ends_before_read:
                    ledger.sql("UPDATE steps SET state = 'done', recorded = %s WHERE kind = 'load'", loaded)

            found = gate_step(session, caller, step)
        return found["state"], "pi starts on the resulting harness" in found["review"]["evidence"]

    seen = {shown(read) for read in range(20)}
    assert {("done", True), ("ready", False)} <= seen
    assert ("done", False) not in seen
