"""The gate for many runs of a batch at once. Each run has a transaction of its own, so it is refused alone."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import checkouts, gate, withdrawals
from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import attempts, batches, lifecycle, locks, steps
from rsi_api.ledger.tables import Run, Step
from rsi_core.errors import NotFound, Refused, UsageError
from rsi_core.wire.batches import Approvals, GateSteps, ReviewRequests
from rsi_core.wire.requests import Approval, Checkout, ReviewRequest, Withdrawal

T = TypeVar("T")
# The steps that lead from a run's candidate to its delivery.
KINDS = ("review", "load", "crosscheck", "adopt")


def open_reviews(database: Database, caller: Caller, number: int, request: ReviewRequests) -> GateSteps:
    """A checkout that sends no surface is reviewed as the cluster last saw it."""

    def open_review(session: Session, run: Run, asked: ReviewRequest) -> Step:
        is_unseen = not asked.current and isinstance(run.submission.source, Checkout)
        opener = checkouts.open_review if is_unseen else gate.open_review
        return opener(session, caller, run.number, asked)

    return _for_each(database, caller, number, request.reviews, open_review)


def approve(database: Database, caller: Caller, number: int, request: Approvals) -> GateSteps:
    def approve_one(session: Session, run: Run, approval: Approval) -> Step:
        return gate.approve(session, caller, run.number, approval)

    return _for_each(database, caller, number, request.approvals, approve_one)


def _for_each(
    database: Database,
    caller: Caller,
    number: int,
    asked: Mapping[int, T],
    act: Callable[[Session, Run, T], Step],
) -> GateSteps:
    with database.transaction() as session:
        teams.batch(session, caller.team_id, number)
    found = GateSteps(steps={}, refused={})
    for run_number, request in asked.items():
        try:
            with database.transaction() as session:
                if (run := lifecycle.get(session, caller, run_number)).batch != number:
                    raise NotFound(f"Run {run_number} is not in batch b{number}.")
                found["steps"][str(run_number)] = act(session, run, request).name
        except (Refused, UsageError) as refusal:
            found["refused"][str(run_number)] = str(refusal)
    return found


def halt(database: Database, caller: Caller, number: int) -> None:
    """End the gate's steps that no worker has begun, and so take back their approvals. The others finish."""
    with database.transaction() as session:
        waiting = exists().where(Step.run_id == Run.id, Step.kind.in_(KINDS), Step.state == steps.READY)
        own = batches.members(lifecycle.own_batch(session, caller, number))
        # Workers take the oldest first, so this begins with those.
        ids = session.scalars(select(Run.id).where(own, waiting).order_by(Run.id)).all()
    for run_id in ids:
        with suppress(Refused), database.transaction() as session:
            run = locks.lock_run(session, run_id)
            for step in steps.of(session, run):
                if step.state == "ready" and step.kind == "adopt":
                    meant = Withdrawal(label=step.gate.surface, revert=step.gate.adoption)
                    withdrawals.take_back(session, caller, run, meant)
                elif step.state == "ready" and step.kind in KINDS:
                    attempts.cancel(session, run, step, Refused(f"Stopped by {caller.user}."))
                    audit.on_run(session, caller, "review stop", run, batch=f"b{number}", step=step.name)
