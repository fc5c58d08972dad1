"""An admin's stop: many runs' steps at once."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.control import pauses
from rsi_api.ledger.runs import attempts, lifecycle, locks
from rsi_api.ledger.tables import Attempt, Run, Step
from rsi_core.wire.administration import Stopping

# A worker learns at its next heartbeat that it has lost a step. No other starts it before then.
_KILLING = timedelta(seconds=2)


def stop_queues(session: Session, request: Stopping, user: str) -> tuple[int, int]:
    """Pause a scope, and kill its running steps. Returns how many were killed, and how many runs aborted."""
    pauses.place(session, request, "paused", user)
    queues, inside = pauses.queues_of(request), pauses.within(Run, pauses.filters(session, request))
    states = ["running", "ready"] if request.waiting else ["running"]
    working: ColumnElement[bool] = exists().where(
        Step.run_id == Run.id, Step.queue.in_(queues), Step.state.in_(states)
    )
    if request.waiting:
        working |= Run.in_line & pauses.will_need(request)
    killed = aborted = 0
    for run in locked(session, working, *inside):
        running = select(Attempt).join(Step).where(Attempt.run_id == run.id, Attempt.ending.is_(None))
        for attempt in session.scalars(running.where(Step.queue.in_(queues))).all():
            attempts.release(session, attempt.id)
            attempt.step.not_before = func.now() + _KILLING
            killed += 1
        if request.cancel:
            aborted += lifecycle.abort(session, run, user)
    return killed, aborted


def abort_all(session: Session, user: str, *where: ColumnElement[bool]) -> int:
    return sum(lifecycle.abort(session, run, user) for run in locked(session, Run.state != "done", *where))


def locked(session: Session, *where: ColumnElement[bool]) -> Sequence[Run]:
    """Those in line come first, so that ending a run does not start one that is about to end too."""
    ids = select(Run.id).where(*where).order_by(Run.project_id, Run.in_line.desc(), Run.id)
    return [locks.lock_run(session, run_id) for run_id in session.scalars(ids).all()]
