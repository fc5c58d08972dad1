"""An admin's stops: of queues, of one run, and of all that a token has submitted."""

from datetime import timedelta

from sqlalchemy import ColumnElement, exists, func
from sqlalchemy.orm import Session

from rsi_api.ledger import states
from rsi_api.ledger.access import audit, teams, tokens
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import among
from rsi_api.ledger.runs import lifecycle, locks, steps
from rsi_api.ledger.tables import Attempt, Run, Step
from rsi_core.wire.administration import Stopping

# A worker learns at its next renewal that it has lost a step. No other worker starts the step before then.
_KILLING = timedelta(seconds=2)


def stop_queues(session: Session, caller: Caller, request: Stopping) -> tuple[int, int]:
    """Pause a scope, and kill its running steps. Returns how many were killed, and how many runs aborted."""
    pause = pauses.place(session, request, "paused", caller.user)[0]
    queued = Step.queue.in_(pauses.queues_of(request))
    running = queued & (Step.state == steps.RUNNING)
    working: ColumnElement[bool] = exists().where(
        Step.run_id == Run.id, queued & steps.ACTIVE if request.waiting else running
    )
    if request.waiting:
        working |= Run.in_line & pauses.will_need(request.queue)
    ids = locks.lock_runs(session, working, *pauses.within(Run, pauses.filters(session, request)))
    put_back = states.move_all(Step, "ready").where(among(Step.run_id, ids), running)
    killed = session.scalars(put_back.values(not_before=func.now() + _KILLING).returning(Step.id)).all()
    released = states.move_all(Attempt, "released").where(steps.open_attempts(killed))
    session.execute(released.values(seen_at=func.now()))
    aborted = lifecycle.abort(session, caller.user, among(Run.id, ids)) if request.cancel else 0
    pause.killed_steps += len(killed)
    pause.aborted_runs += aborted
    done = {"killed_steps": len(killed), "aborted_runs": aborted}
    audit.record(session, caller, "queue stop", request.model_dump(exclude_defaults=True) | done)
    return len(killed), aborted


def abort_run(session: Session, caller: Caller, team: str, number: int) -> Run:
    run = locks.lock_run(session, lifecycle.of_team(session, teams.named(session, team).id, number).id)
    lifecycle.abort(session, caller.user, Run.id == run.id)
    audit.record(session, caller, "abort", {"team": team, "run": number})
    return run


def abort_runs_of_token(session: Session, caller: Caller, token_id: int) -> int:
    aborted = lifecycle.abort(session, caller.user, Run.token_id == tokens.get(session, token_id).id)
    audit.record(session, caller, "token abort", {"id": token_id, "aborted_runs": aborted})
    return aborted
