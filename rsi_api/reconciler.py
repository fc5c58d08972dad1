"""Repairs what crashes leave: lapsed leases and reservations, pushes in doubt, and needless locks and blobs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import pushes
from rsi_api.ledger.control import workers
from rsi_api.ledger.database import Database
from rsi_api.ledger.money import spend
from rsi_api.ledger.runs import attempts, batches, lifecycle, locks
from rsi_api.ledger.tables import Attempt, Run, Team
from rsi_api.service import logging_about
from rsi_core.errors import Unreachable

TICK_SECONDS = 1
# A longer gap between ticks means that the cluster was away: asleep, restarted, or without its database.
ABSENCE = timedelta(seconds=5)
LOOK_EVERY = timedelta(seconds=3)
SWEEP_EVERY = timedelta(minutes=10)
_NEVER = datetime.min.replace(tzinfo=UTC)
log = logging.getLogger(__name__)


def repeat(chore: Callable[[], None], stop: threading.Event) -> None:
    while not stop.wait(TICK_SECONDS):
        try:
            chore()
        except Unreachable as error:
            log.warning("%s", error)
        except Exception:
            log.exception("a round of upkeep failed")


class Reconciler:
    """Any number can run at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_tick = self._back_since = self._last_look = self._last_sweep = _NEVER

    def tick(self) -> None:
        try:
            self._tick()
        except Unreachable:
            self._last_tick = _NEVER
            raise

    def _tick(self) -> None:
        with self._database.transaction() as session:
            now = session.scalars(select(func.now())).one()
            overdue, orphaned = attempts.overdue(session), spend.orphaned(session)
            unserved, unaffordable = batches.waiting_for_no_one(session), batches.unaffordable(session)
            ended = locks.of_ended_runs(session)
        if now - self._last_tick > ABSENCE:
            self._back_since = now
        self._last_tick = now

        # After an absence, workers that are still alive get a moment to renew.
        for attempt_id in overdue if now - self._back_since > ABSENCE else ():
            with self._repairing(f"attempt {attempt_id}") as session:
                if attempt := attempts.expire(session, attempt_id, excused_until=self._back_since):
                    _log_loss(session, attempt)
        for call_id in orphaned:
            with self._repairing(f"call {call_id}") as session:
                spend.settle_orphan(session, call_id)
        if unaffordable:
            with self._repairing("the batches that have reached their cap") as session:
                batches.end_unaffordable(session, unaffordable)
        for run_id in [*ended, *unserved]:
            with self._repairing(f"the lock of the run with id {run_id}") as session:
                lifecycle.pass_lock_on(session, locks.lock_run(session, run_id).project_id)
        if now - self._last_look > LOOK_EVERY:
            self._last_look = now
            self._follow_pushes(now)
        if now - self._last_sweep > SWEEP_EVERY:
            self._last_sweep = now
            with self._repairing("unused blobs and silent workers") as session:
                blobs.sweep(session)
                workers.forget_silent(session)

    def _follow_pushes(self, now: datetime) -> None:
        with self._database.transaction() as session:
            due = pushes.due(session, now)
        for adoption_id in due:
            with self._repairing(f"the push of the adoption with id {adoption_id}") as session:
                pushes.look_if_due(session, adoption_id, now)

    @contextmanager
    def _repairing(self, what: str) -> Iterator[Session]:
        """A row that cannot be repaired must not keep the others waiting for ever."""
        try:
            with self._database.transaction() as session:
                yield session
        except attempts.LeaseLost:
            pass
        except Unreachable:
            raise
        except Exception:
            log.exception("could not repair %s", what)


def _log_loss(session: Session, attempt: Attempt) -> None:
    team, run = session.get_one(Team, attempt.team_id), session.get_one(Run, attempt.run_id)
    with logging_about(team=team.name, run=run.number, step=attempt.step.name, attempt=attempt.id):
        log.warning("%s", attempt.error)
