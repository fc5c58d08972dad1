"""What is done to a whole batch takes a fixed number of statements, and keeps no other run's lease waiting."""

from functools import partial

import pytest
from sqlalchemy import event

from rsi_api.ledger.access import tokens
from rsi_api.ledger.runs import attempts, batches
from rsi_core.errors import Forbidden, Invalid, Refused, UsageError
from tests.support.teams import audited
from tests.support.worker import LEASE, PROBED
from tests.web import fleet


def submit(team, size, name="project", *who, **fields):
    source = team.person().source
    members = [{"repo": f"{name}-{n}", "project": f"{name}-{n}", "source": source} for n in range(size)]
    body = {"task": "tidy up", "fake": "valid", "members": members} | fields
    return team.client(*who).post("/batches", body)["batch"]


def counted(ledger, request):
    """How many statements the API sends for a request."""
    sent = []

    def count(_connection, _cursor, statement, *_rest):
        sent.append(statement)

    event.listen(ledger.database.engine, "before_cursor_execute", count)
    try:
        request()
    finally:
        event.remove(ledger.database.engine, "before_cursor_execute", count)
    return len(sent)


def test_a_batch_runs_only_the_bulk_kinds(team):
    with pytest.raises(UsageError, match="must be one of loop, probe"):
        submit(team, 1, kind="check")
    with pytest.raises(UsageError, match="needs a `"):
        submit(team, 1, kind="trial")


def test_two_commands_at_once_do_not_both_try_a_change(team, worker):
    fleet.apply(team, 1)
    worker.work()
    own = team.person().trial(20) | {"trial": {"max_rollouts": 20, "run": 1}}
    batch = {"kind": "trial", "task": "try", "members": [{"repo": "svc-1", "project": "svc-1"} | own]}
    assert team.client().post("/batches", batch)["total"] == 1
    with pytest.raises(Refused, match="Run 2 is at work on one of these trials"):
        team.client().post("/batches", batch)


def test_a_report_takes_no_statement_for_each_change_that_awaits_its_review(ledger, team, rival, worker):
    fleet.apply(team, 1), fleet.apply(rival, 4)
    worker.work()
    few, many = (partial(each.client().get, "/batches/b1/report") for each in (team, rival))
    assert (few()["counts"], many()["counts"]) == ({"pending": 1}, {"pending": 4})
    assert counted(ledger, few) == counted(ledger, many)


@pytest.mark.parametrize("kind", ["probe", "loop"])
def test_the_statements_do_not_grow_with_the_batch(ledger, team, worker, kind):
    def steer(size):
        client, batch = team.client(), submit(team, size, f"of-{size}", kind=kind)

        def post(verb, outcome, **body):
            sent = counted(ledger, lambda: client.post(f"/batches/{batch}/{verb}", body))
            assert client.get(f"/batches/{batch}")["counts"] == {outcome: size}
            return sent

        ledger.reconciler.tick()
        running = [worker.claim() for _ in range(size // 5)]
        sent = [post("stop", "aborted")]
        assert not any(map(worker.renew, running))
        sent.append(post("retry", "queued", stopped=True))
        ledger.reconciler.tick()
        running = [worker.claim() for _ in range(size // 5)]
        scope = {"team": team.name, "batch": batch, "cancel": True, "waiting": True}
        sent.append(counted(ledger, lambda: ledger.admin.post("/admin/queues/stop", scope)))
        assert (
            audited(ledger)[0]["detail"].items() >= {"killed_steps": size // 5, "aborted_runs": size}.items()
        )
        assert (any(map(worker.renew, running)), ledger.sql("SELECT * FROM locks")) == (False, [])
        ledger.sql("UPDATE runs SET outcome = 'pending', reason = NULL WHERE batch = %s", int(batch[1:]))
        return [*sent, post("decline", "declined")]

    assert steer(10) == steer(20)
    assert ledger.sql("SELECT count(*) FROM audit WHERE action = 'decline'") == [(30,)]


def test_a_lease_in_one_of_its_projects_is_renewed_while_a_batch_is_being_stopped(ledger, team, worker):
    team.submit(project="project-1")
    claim, batch, token = worker.claim(), submit(team, 3), team.token()

    with ledger.database.transaction() as session:
        batches.stop(session, tokens.authenticate(session, token), int(batch[1:]))
        assert worker.renew(claim)


def test_a_run_whose_project_is_busy_ends_at_the_renewal_after_it_reached_its_cap(ledger, team, worker):
    run = team.submit(project="project-0", settings={"maxRunMinutes": 1})
    claim, batch, token = worker.claim(), submit(team, 1), team.token()
    ledger.sql("UPDATE runs SET seconds = 60 WHERE batch IS NULL")

    with ledger.database.transaction() as session:
        batches.stop(session, tokens.authenticate(session, token), int(batch[1:]))
        assert worker.renew(claim)
    with worker.database.transaction() as session:
        assert not attempts.renew(session, claim.attempt_id, LEASE, 0)
    assert team.status(run)["outcome"] == "aborted_timeout"


def test_the_locks_of_a_stopped_batch_pass_to_people_at_once_and_to_a_batch_later(ledger, team, worker):
    batch = submit(team, 25, kind="loop")
    ledger.reconciler.tick()
    waiting = {int(team.submit(project=f"project-{n}", queue=True)["run"]) for n in range(1, 25)}
    later = submit(team, 1, kind="loop")

    team.client().post(f"/batches/{batch}/stop")
    assert {claim.run.number for claim in worker.claim_all()} == waiting
    ledger.reconciler.tick()
    assert [f"b{claim.run.batch}" for claim in worker.claim_all()] == [later]


@pytest.mark.parametrize("kind", ["probe", "loop"])
def test_one_round_ends_all_that_has_not_begun_of_a_batch_at_its_cap(ledger, team, worker, kind):
    batch = submit(team, 150, kind=kind, max_usd=1)
    ledger.reconciler.tick()
    begun = worker.claim()
    ledger.sql("UPDATE batches SET spent_out = true")

    ledger.reconciler.tick()
    assert team.client().get(f"/batches/{batch}")["counts"] == {"running": 1, "aborted_budget": 149}
    assert (worker.renew(begun), worker.claim()) == (True, None)
    assert ledger.sql("SELECT * FROM locks WHERE run_id <> %s", begun.run.id) == []
    assert team.client().post(f"/batches/{batch}/retry", {"max_usd": 2})["retried"] == 149


def test_a_stop_prunes_each_project_by_its_own_limit(ledger, team, worker):
    older = [team.submit(project=project) for project in ("project-0", "project-1", "other")]
    worker.work(probe=PROBED)
    older += [team.submit(project=project) for project in ("project-0", "project-1", "other")]
    worker.work(probe=PROBED)
    members = [
        {"repo": name, "project": name, "source": team.person().source}
        | {"overrides": [{"source": "its row", "values": {"keepRuns": keep}}]}
        for name, keep in (("project-0", 1), ("project-1", 2))
    ]
    batch = submit(team, 0, members=members)

    team.client().post(f"/batches/{batch}/stop")
    assert [team.status(run)["pruned"] for run in older] == [True, True, False, True, False, False]


def test_a_retry_runs_the_failed_steps_again_and_leaves_a_run_at_its_own_cap(ledger, team, worker):
    batch = submit(team, 3)
    for claim in worker.claim_all():
        worker.fail(claim, Invalid("no"))
    ledger.sql("UPDATE runs SET seconds = 1e9 WHERE number = 1")

    assert team.client().post(f"/batches/{batch}/retry", {})["retried"] == 2
    worker.work(probe=PROBED)
    assert team.client().get(f"/batches/{batch}")["counts"] == {"probed": 2, "failed": 1}


def test_a_member_cannot_decline_or_retry_what_a_maintainer_added_to_their_batch(ledger, team):
    batch, member = submit(team, 2, "project", "member"), team.client("member")
    team.submit(batch=batch)
    member.post(f"/batches/{batch}/stop")
    with pytest.raises(Forbidden, match="Run 3 is maintainer's"):
        member.post(f"/batches/{batch}/retry", {"stopped": True})
    ledger.sql("UPDATE runs SET outcome = 'pending', reason = NULL")
    with pytest.raises(Forbidden, match="Run 3 is maintainer's"):
        member.post(f"/batches/{batch}/decline")
    assert member.get(f"/batches/{batch}")["counts"] == {"pending": 3}
