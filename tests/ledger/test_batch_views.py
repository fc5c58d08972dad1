"""What a batch's counts, its report and its exit code say."""

import re
import runpy
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import text

from rsi_core.errors import Invalid
from rsi_core.evidence.friction import Friction
from tests.ledger.seeding import Seeder
from tests.ledger.test_large_batches import submit
from tests.support.plans import PINNED, probed
from tests.support.teams import Team, audited
from tests.web import fleet
from tests.web.scenes import Reader, link

FRICTION = Friction(error="bash: no such program: tox", times=1, call="tox", said="tox: not found")


def probe_next(worker, *passes):
    worker.finish(worker.claim(), PINNED.model_copy(update={"resolved": with_k(len(passes))}))
    for passed in passes:
        worker.finish(worker.claim(), probed(passed).model_copy(update={"friction": [FRICTION]}))


def with_k(k):
    return PINNED.resolved.model_copy(
        update={"settings": PINNED.resolved.settings.model_copy(update={"k": k})}
    )


def test_a_stopped_batch_is_audited_and_says_how_far_it_came(ledger, worker, admin):
    team = Team(ledger)
    admin.env["RSI_TOKEN"] = team.token()
    batch = submit(team, 12, "svc")
    probe_next(worker, True)
    probe_next(worker, True, False)
    worker.fail(worker.claim(), Invalid("It cannot be read."))

    said = admin.run("bulk", "stop").out
    admin.run("bulk", "stop")

    assert "stopped after 3 of 12 (9 stopped, " in said
    assert all(words in said for words in ("1 passed", "1 failed", "1 errored"))
    assert [each["detail"]["aborted_runs"] for each in audited(ledger) if each["action"] == "batch stop"] == [
        9
    ]
    report = team.client().get(f"/batches/{batch}/report")
    assert (report["state"], report["status"]) == ("done", "stopped")
    assert report["counts"] == {"aborted": 9, "probed": 2, "failed": 1}
    assert (report["passed"], report["failed"], report["errored"]) == (1, 1, 1)
    assert (report["friction"][0]["repositories"], report["probed"]) == (2, 2)
    table = admin.run("bulk", "report").out
    assert table.index("svc-2 ") < table.index("svc-10 ")
    assert "of 2 probed" in table
    page = Reader(link(team.client())).get(f"batches/{batch}")
    assert page.source.index(">svc-2<") < page.source.index(">svc-10<")
    assert "in 2 of 2" in page.text

    assert admin.json("bulk", "retry", "--stopped", "--detach")["status"] == "running"


def test_strict_tells_a_failed_verifier_from_a_run_that_errored(ledger, worker, admin):
    team = Team(ledger)
    admin.env["RSI_TOKEN"] = team.token()

    def codes(*results):
        submit(team, len(results))
        for passed in results:
            if passed is None:
                worker.fail(worker.claim(), Invalid("It cannot be read."))
            else:
                probe_next(worker, passed)
        return admin.run("bulk", "status", "--watch").code, admin.run("bulk", "status", "--strict").code

    assert [codes(True), codes(True, None), codes(False, None)] == [(0, 0), (0, 1), (0, 3)]
    assert "no result yet" in admin.error("bulk", "probe", "--strict", "--detach", "list", "tidy", code=2)


def test_rows_are_paged_in_natural_order_and_the_migration_derives_the_same_measures(ledger, team, worker):
    submit(team, 60, "Svc", left_out=[{"repo": "svc-5b", "outcome": "failed", "reason": "It is not clean."}])
    probe_next(worker, True), probe_next(worker, True, False), probe_next(worker, False)
    reader = Reader(link(team.client()))

    def listed(query):
        return re.findall(
            r'class="long">(?:<a [^>]*>)?[Ss]vc-(\w+)', reader.get(f"batches/b1?{query}").source
        )

    assert listed("") + listed("page=9") == [*map(str, range(6)), "5b", *map(str, range(6, 60))]
    assert listed("sort=pass_rate&order=descending")[:4] == ["0", "1", "2", "3"]
    assert (listed("result=errored"), listed("result=1+of+2+passed"), listed("result=%00")) == (
        ["5b"],
        ["1"],
        [],
    )

    ledger.sql("UPDATE batches SET kind = 'score'")
    assert re.search(r"Svc-1 ?1 of 2 passed ?50%", reader.get("batches/b1").text)

    migration = runpy.run_path(
        next(Path(__file__).parents[2].glob("alembic/versions/*_keep_measures_on_runs.py"))
    )
    columns = migration["_COLUMNS"]
    kept = ledger.sql(query := f"SELECT {', '.join(columns)} FROM runs ORDER BY id")
    with ledger.database.transaction() as session:
        session.execute(text("DROP INDEX runs_by_end_idx"))
        session.execute(text(f"ALTER TABLE runs {', '.join(f'DROP {name}' for name in columns)}"))
        with Operations.context(MigrationContext.configure(session.connection())):
            migration["upgrade"]()
    assert ledger.sql(query) == kept


def test_searches_are_filtered_by_what_the_newest_trial_of_their_change_has_proved(ledger):
    worker = Seeder(ledger)
    team = Team(ledger, worker.work)
    fleet.search(team, 3)
    for number in (1, 2):
        worker.given = fleet.searching(proves=number == 1)
        fleet.play(team, worker, number)
    reader = Reader(link(team.client()))

    def listed():
        pages = (reader.get(f"batches/b1?result={each}") for each in ("better", "not+proved", "queued"))
        return [re.findall(r'id="run-(\d+)', page.source) for page in pages]

    assert listed() == [["1"], ["2"], ["3"]]
    team.client().post("/batches/b1/stop")
    worker.given = fleet.searching(proves=True)
    fields = team.person().trial(30) | {"trial": {"max_rollouts": 30, "run": 2}}
    fields["suite"] = team.person().search(40)["suite"]
    later = team.ended(team.submit("trial", None, {"maxUsd": 500}, project="svc-2", **fields))
    assert (later["trial"]["verdict"], listed()) == ("better", [["1", "2"], [], []])
