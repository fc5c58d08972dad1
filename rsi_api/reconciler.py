"""Repairs what crashes leave: lapsed leases and reservations, pushes in doubt, and needless locks and blobs.

It also has workers look at the pushed branches and pull requests that are due.
"""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

from rsi_api.ledger.adoption import following, pushes
from rsi_api.ledger.control import repairs, workers
from rsi_api.ledger.database import Database, Transaction
from rsi_api.ledger.money import spend
from rsi_api.ledger.runs import attempts, batches, lifecycle
from rsi_api.ledger.storage import sweeping, usage
from rsi_api.service import logging_about
from rsi_core.errors import Unreachable

T = TypeVar("T")
TICK_SECONDS = 1
# A longer gap between ticks means that the cluster was away: asleep, restarted, or without its database.
ABSENCE = timedelta(seconds=5)
CHECK_PUSHES_EVERY = timedelta(seconds=3)
SWEEP_EVERY = timedelta(minutes=10)
# After a sweep that had more to do than one transaction takes, or that met an upload.
SWEEP_AGAIN_AFTER = timedelta(seconds=3)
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
        self._last_tick = self._back_since = self._last_check = self._last_sweep = _NEVER

    def tick(self) -> None:
        try:
            self._tick()
        except Unreachable:
            self._last_tick = _NEVER
            raise

    def _tick(self) -> None:
        with self._database.transaction() as session:
            needed = repairs.needed(session)
        now = needed.now
        if now - self._last_tick > ABSENCE:
            self._back_since = now
        self._last_tick = now

        # After an absence, workers that are still alive get a moment to renew.
        for attempt_id in needed.overdue_attempts if now - self._back_since > ABSENCE else ():
            self._expire(attempt_id)
        for call_id in needed.orphaned_calls:
            self._repair(f"call {call_id}", partial(spend.settle_orphan, call_id=call_id))
        for step_id in needed.unserved_steps:
            self._repair(f"the step with id {step_id}", partial(attempts.cancel_unserved, step_id=step_id))
        if needed.any_unaffordable_runs:
            self._repair("the batches at their cap", batches.end_unaffordable)
        for run_id in (*needed.runs_with_needless_locks, *needed.runs_at_free_locks):
            self._repair(
                f"the lock of the run with id {run_id}", partial(lifecycle.repair_lock, run_id=run_id)
            )
        if now - self._last_check > CHECK_PUSHES_EVERY:
            self._last_check = now
            self._check_pushes(now)
        if now - self._last_sweep > SWEEP_EVERY:
            self._last_sweep = now
            if self._sweep():
                self._last_sweep -= SWEEP_EVERY - SWEEP_AGAIN_AFTER
            self._repair("silent workers", workers.forget_silent)

    def _sweep(self) -> bool:
        """Returns whether more may be due."""
        due = self._repair("unused blobs", sweeping.teams_due) or ()
        more = [self._repair("unused blobs", partial(sweeping.sweep, team_id=team_id)) for team_id in due]
        self._repair("the teams' storage", usage.sum_up)
        return any(more)

    def _check_pushes(self, now: datetime) -> None:
        with self._database.transaction() as session:
            due = [(pushes.check_if_due, each) for each in pushes.due(session, now)]
            due += [(following.look_if_due, each) for each in following.due(session, now)]
        for check, adoption_id in due:
            what = f"the push of the adoption with id {adoption_id}"
            self._repair(what, partial(check, adoption_id=adoption_id, now=now))

    def _expire(self, attempt_id: int) -> None:
        expire = partial(attempts.expire, attempt_id=attempt_id, excused_until=self._back_since)
        if lost := self._repair(f"attempt {attempt_id}", expire):
            team, run, attempt = lost
            with logging_about(team=team.name, run=run.number, step=attempt.step.name, attempt=attempt.id):
                log.warning("%s", attempt.error)

    def _repair(self, what: str, transaction: Transaction[[], T]) -> T | None:
        """A row that cannot be repaired must not keep the others waiting for ever."""
        try:
            with self._database.transaction() as session:
                return transaction(session)
        except attempts.LeaseLost:
            pass
        except Unreachable:
            raise
        except Exception:
            log.exception("could not repair %s", what)
        return None
