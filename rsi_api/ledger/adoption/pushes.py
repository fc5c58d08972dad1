"""Keeping the ledger in step with remotes: whether a push arrived, and whether it was merged."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, following, learning
from rsi_api.ledger.runs import attempts, locks, steps
from rsi_api.ledger.tables import Adoption, Event, Run, Step
from rsi_core.wire.requests import Tracking
from rsi_core.wire.views import Delivery

# A remote may still be working on a push when its connection ends. So one that was given up is checked once more.
SETTLING = timedelta(seconds=30)
# The pause after a check that failed grows by half each time, up to a day.
_FIRST_PAUSE, _GROWTH, _MOST_GROWTHS = timedelta(seconds=2), 1.5, 26


@dataclass(frozen=True)
class Subject:
    """What a `track` step looks at. `undone` is the adoption that it reverts."""

    adoption: Adoption
    undone: Adoption | None
    superseded: bool


@dataclass(frozen=True)
class Sighting:
    """What a remote shows of a push."""

    arrived: bool
    has_branch: bool
    # Whether its content has reached the target branch, and whether it has not been taken out again.
    merged: bool
    remains: bool


@cache
def _in_doubt() -> ColumnElement[bool]:
    """Whether the adoption of the enclosing query is a push that may or may not have arrived."""
    last_event = (
        select(func.max(Event.created_at)).where(Event.adoption_id == Adoption.id).correlate(Adoption)
    )
    own = Step.run_id == Adoption.run_id
    confirmed = exists().where(
        own,
        Step.kind == "track",
        Step.state == "done",
        Step.given["adoption"].as_integer() == Adoption.number,
        Step.not_before >= last_event.scalar_subquery() + SETTLING,
    )
    pushing = exists().where(own, Step.kind == "adopt", steps.ACTIVE)
    return (
        Adoption.branch.is_not(None) & ~Adoption.events.any(Event.kind == "delivered") & ~confirmed & ~pushing
    )


def due(session: Session, now: datetime) -> list[int]:
    """The ids of the pushes in doubt whose remote is due to be checked."""
    doubtful = session.scalars(select(Adoption).where(_in_doubt())).all()
    return [adoption.id for adoption in doubtful if _is_due(session, adoption, now)]


def check_if_due(session: Session, adoption_id: int, now: datetime) -> None:
    run = locks.lock_run(session, session.scalars(select(Adoption.run_id).filter_by(id=adoption_id)).one())
    adoption = session.scalar(select(Adoption).where(Adoption.id == adoption_id, _in_doubt()))
    if adoption and _is_due(session, adoption, now):
        following.look(session, run, adoption)


def _is_due(session: Session, adoption: Adoption, now: datetime) -> bool:
    if adoption.given_up and now < adoption.events[-1].created_at + SETTLING:
        return False
    if not (checks := following.looks_at(session, adoption)):
        return True
    pause = _FIRST_PAUSE * _GROWTH ** min(len(checks), _MOST_GROWTHS)
    return checks[-1].state in ("done", "errored") and now >= checks[-1].not_before + pause


def track(session: Session, caller: Caller, request: Tracking) -> list[Delivery]:
    """Have a worker check a project's pushes that are in doubt, and those that may have been merged."""
    started = []
    pushed = adoptions.of_project(caller.team_id, request.project).where(Adoption.branch.is_not(None))
    found = session.execute(pushed.add_columns(_in_doubt())).all()
    for adoption, in_doubt in sorted(found, key=lambda row: (row[0].project_id, row[0].run_id)):
        if in_doubt or (request.merges and following.is_followed(adoption)):
            run = locks.lock_run(session, adoption.run_id)
            run.handoff = request.handoff
            step = following.look(session, run, adoption)
            started.append(Delivery(run=str(run.number), step=step.name, adoption=str(adoption.number)))
    return started


def tracked(session: Session, attempt_id: int) -> Subject:
    run, attempt = attempts.lock(session, attempt_id)
    adoption = adoptions.with_changes(session, run.team_id, attempt.step.gate.adoption or 0)
    undone = adoption.reverts and adoptions.with_changes(session, run.team_id, adoption.reverts.number)
    return Subject(adoption, undone, adoption.superseded)


def record(session: Session, attempt_id: int, seen: Sighting | None) -> bool:
    """End a `track` step, with what it saw if it fetched the remote. Returns whether the adoption is live."""
    run, attempt = attempts.lock(session, attempt_id)
    adoption = adoptions.get(session, run.team_id, attempt.step.gate.adoption or 0)
    if seen:
        _record(session, run, adoption, seen)
    following.schedule(session, adoption)
    return adoption.state == "live"


def _record(session: Session, run: Run, adoption: Adoption, seen: Sighting) -> None:
    merged = seen.merged and adoption.has_a_target
    # After a squash merge and the deletion of the branch, only the content is left to show that the push arrived.
    if seen.arrived or (merged and not _is_explained_by_another(session, adoption)):
        adoptions.append(session, run, adoption, "delivered")
    elif adoption.state == "issued":
        adoptions.append(session, run, adoption, "abandoned")
    if not (adoption.delivered and adoption.has_a_target):
        return

    undoing = adoption.reverted_by
    if undoing and undoing.pushed and not undoing.has_a_target:
        # If the target has the change, it was merged before the revert arrived on its branch.
        merged = seen.remains and not _is_explained_by_another(session, adoption)
        undoing.pushed.dropped = merged
    elif adoption.superseded:
        merged = merged and not (adoption.reverts or _is_explained_by_another(session, adoption))
    if merged:
        adoptions.append(session, run, adoption, "live")
    if pushed := adoption.pushed:
        # A later revert may have got the name of this one's deleted branch.
        is_gone = not seen.has_branch or bool(adoption.reverts and adoption.superseded)
        has_ended = pushed.pr_state in ("merged", "closed") or (pushed.pr_state != "open" and is_gone)
        pushed.dropped = has_ended and adoption.state != "live"
    learning.reconsider(session, run, adoption)


def _is_explained_by_another(session: Session, adoption: Adoption) -> bool:
    """Whether another adoption, also one that was committed from a checkout, can account for the same content."""
    others = select(Adoption).where(Adoption.project_id == adoption.project_id, Adoption.id != adoption.id)
    candidate = (adoption.run_id, adoption.label, adoption.reverts_id)
    return any(
        (other.run_id, other.label, other.reverts_id) == candidate
        or other.approval.files == adoption.approval.files
        for other in session.scalars(others)
        if other.in_effect or (other.id > adoption.id and not other.given_up)
    )
