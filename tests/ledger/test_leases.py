"""The ledger's side of a lease, with the test as the worker."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from rsi_api.ledger.runs import attempts
from rsi_core.errors import Unreachable
from rsi_worker.process import processes
from rsi_worker.runtime.lease import Interrupted, Lease
from tests.support.users import eventually

MINUTE = timedelta(minutes=1)


def test_a_renewal_that_waited_for_its_row_still_gives_a_whole_lease(ledger, team, worker):
    team.submit()
    attempt = worker.claim().attempt_id

    def renew():
        with worker.database.transaction() as session:
            attempts.renew(session, attempt, MINUTE, 0)

    with ThreadPoolExecutor() as pool, worker.database.transaction() as session:
        attempts.lock(session, attempt)
        pool.submit(renew)
        eventually(lambda: ledger.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        freed = session.scalar(select(func.clock_timestamp()))

    assert ledger.sql("SELECT lease_until FROM attempts WHERE id = %s", attempt)[0][0] > freed + MINUTE


def test_a_row_that_a_silent_process_holds_is_freed_and_does_not_pass_to_its_next_transaction(team, worker):
    run = team.submit()
    attempt = worker.claim().attempt_id

    with suppress(Unreachable), worker.database.transaction() as first:
        attempts.lock(first, attempt)
        with pytest.raises(Unreachable, match="lock timeout"), worker.database.transaction() as second:
            attempts.lock(second, attempt)
        stopped = team.client().post(f"/runs/{run['run']}/stop")

    assert stopped["outcome"] == "aborted"


@pytest.mark.parametrize("still_ours", [True, False])
def test_past_its_deadline_an_attempt_starts_a_program_only_if_the_step_is_still_its_own(
    team, worker, tmp_path, still_ours
):
    run = team.submit()
    attempt = worker.claim().attempt_id
    if not still_ours:
        team.client().post(f"/runs/{run['run']}/stop")
    program = processes.Program(["/bin/sh", "-c", ": >started"], {}, tmp_path)

    with (
        Lease(worker.database, attempt, 60, claimed_at=time.monotonic() - 60) as lease,
        suppress(Interrupted),
    ):
        processes.run(program, lease, 60, print)

    assert (tmp_path / "started").exists() == still_ours


def test_a_step_that_cannot_be_repaired_keeps_no_other_waiting(ledger, team, worker):
    team.submit(), team.submit()
    damaged, sound = worker.claim_all()
    ledger.sql("UPDATE steps SET failures = 2 WHERE id = %s", damaged.step.id)
    ledger.sql("UPDATE runs SET submitted = submitted || '{\"kind\": 0}' WHERE id = %s", damaged.run.id)
    for each in (damaged, sound):
        ledger.sql(
            "UPDATE attempts SET lease_until = now(), seen_at = now() + '1 h' WHERE id = %s", each.attempt_id
        )

    eventually(lambda: ledger.reconciler.tick() or any(team.endings()), 30, pause=1)
    assert team.endings() == [None, "lost"]
