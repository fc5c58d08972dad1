"""The ledger's side of a lease, with the test as the worker."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import attempts as ledger
from rsi_api.ledger.runs import claims
from rsi_core.errors import Unreachable
from rsi_worker.process import processes
from rsi_worker.runtime.lease import Interrupted, Lease
from tests.faults.scenes import attempts
from tests.support.users import eventually

MINUTE = timedelta(minutes=1)


@pytest.fixture
def database(shared):
    database = Database(shared.database_url, lambda _queue: None)
    yield database
    database.engine.dispose()


def claim(database, lease=MINUTE):
    with database.transaction() as session:
        return claims.claim(
            session, Profile("test", "test:1", {"probe": 1}, [], None, True), ["probe"], lease
        )


def test_a_renewal_that_waited_for_its_row_still_gives_a_whole_lease(shared, submitter, database):
    submitter.submit()
    attempt = claim(database).attempt_id

    def renew():
        with database.transaction() as session:
            ledger.renew(session, attempt, MINUTE, 0)

    with ThreadPoolExecutor() as pool, database.transaction() as session:
        ledger.hold(session, attempt)
        pool.submit(renew)
        eventually(lambda: shared.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        freed = session.scalar(select(func.clock_timestamp()))

    assert shared.sql("SELECT lease_until FROM attempts WHERE id = %s", attempt)[0][0] > freed + MINUTE


def test_a_row_that_a_silent_process_holds_is_freed_and_does_not_pass_to_its_next_transaction(
    submitter, database
):
    run = submitter.submit()
    attempt = claim(database).attempt_id

    with suppress(Unreachable), database.transaction() as first:
        ledger.hold(first, attempt)
        with pytest.raises(Unreachable, match="lock timeout"), database.transaction() as second:
            ledger.hold(second, attempt)
        stopped = submitter.client.post(f"/runs/{run['run']}/stop")

    assert stopped["outcome"] == "aborted"


def test_a_step_that_cannot_be_repaired_keeps_no_other_waiting(shared, submitter, database):
    damaged, sound = submitter.submit(), submitter.submit()
    first, second = claim(database), claim(database)
    shared.sql("UPDATE steps SET failures = 2 WHERE id = %s", first.step.id)
    shared.sql("UPDATE runs SET submitted = submitted || '{\"kind\": 0}' WHERE id = %s", first.run.id)
    try:
        for each in (first, second):
            shared.sql(
                "UPDATE attempts SET lease_until = now(), seen_at = now() + '1 h' WHERE id = %s",
                each.attempt_id,
            )

        eventually(lambda: attempts(shared, sound, "snapshot") == ["lost"], 30)
        assert attempts(shared, damaged, "snapshot") == [None]
    finally:
        shared.sql(
            'UPDATE runs SET submitted = submitted || \'{"kind": "probe"}\' WHERE id = %s', first.run.id
        )


@pytest.mark.parametrize("still_ours", [True, False])
def test_past_its_deadline_an_attempt_starts_a_program_only_if_the_step_is_still_its_own(
    submitter, database, tmp_path, still_ours
):
    run = submitter.submit()
    attempt = claim(database).attempt_id
    if not still_ours:
        submitter.client.post(f"/runs/{run['run']}/stop")
    program = processes.Program(["/bin/sh", "-c", ": >started"], {}, tmp_path)

    with Lease(database, attempt, 60, claimed_at=time.monotonic() - 60) as lease, suppress(Interrupted):
        processes.run(program, lease, 60, print)

    assert (tmp_path / "started").exists() == still_ours
