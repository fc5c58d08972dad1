"""Keeping the ledger in step with remotes: whether a push arrived, and whether it was merged."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions
from rsi_api.ledger.runs import attempts, locks, steps
from rsi_api.ledger.tables import Adoption, Event, Run, Step
from rsi_core.runs import steps as specs
from rsi_core.wire.requests import Tracking
from rsi_core.wire.views import Delivery

# A remote may still be working on a push when its connection ends. So one that was given up is checked once more.
SETTLING = timedelta(seconds=30)
# The pause after a check that failed grows by half each time, up to a day.
_FIRST_PAUSE, _GROWTH, _MOST_GROWTHS = timedelta(seconds=2), 1.5, 26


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
        _check(session, run, adoption)


def _is_due(session: Session, adoption: Adoption, now: datetime) -> bool:
    if adoption.given_up and now < adoption.events[-1].created_at + SETTLING:
        return False
    if not (checks := _checks(session, adoption)):
        return True
    pause = _FIRST_PAUSE * _GROWTH ** min(len(checks), _MOST_GROWTHS)
    return checks[-1].state in ("done", "errored") and now >= checks[-1].not_before + pause


def _checks(session: Session, adoption: Adoption) -> list[Step]:
    tracks = select(Step).filter_by(run_id=adoption.run_id, kind="track").order_by(Step.id)
    return list(session.scalars(tracks.where(Step.given["adoption"].as_integer() == adoption.number)))


def _check(session: Session, run: Run, adoption: Adoption) -> Step:
    """The caller has locked the run. A check that has begun may miss the newest state, so it is not reused."""
    if waiting := [step for step in _checks(session, adoption) if step.state == "ready"]:
        return waiting[0]
    label = steps.next_label(session, run, "track")
    return steps.add(session, run, specs.AdoptionStep(kind="track", label=label, adoption=adoption.number))


def track(session: Session, caller: Caller, request: Tracking) -> list[Delivery]:
    """Have a worker check a project's pushes that are in doubt, and those that may have been merged."""
    started = []
    pushed = adoptions.of_project(caller.team_id, request.project).where(Adoption.branch.is_not(None))
    found = session.execute(pushed.add_columns(_in_doubt())).all()
    for adoption, in_doubt in sorted(found, key=lambda row: (row[0].project_id, row[0].run_id)):
        unmerged = adoption.state == "delivered" and not adoption.reverted_by and _has_a_target(adoption)
        if in_doubt or (request.merges and unmerged):
            run = locks.lock_run(session, adoption.run_id)
            run.handoff = request.handoff
            step = _check(session, run, adoption)
            started.append(Delivery(run=str(run.number), step=step.name, adoption=str(adoption.number)))
    return started


def _has_a_target(adoption: Adoption) -> bool:
    """A revert on the adoption's own, unmerged branch has nowhere to be merged."""
    return not (adoption.reverts and adoption.reverts.branch == adoption.branch)


def record(session: Session, attempt_id: int, *, arrived: bool, merged: bool) -> bool:
    """Record whether a `track` step found the adoption's commit, and its content on the target branch.

    Returns whether the adoption is live.
    """
    run, attempt = attempts.lock(session, attempt_id)
    adoption = adoptions.get(session, run.team_id, attempt.step.gate.adoption or 0)
    merged = merged and _has_a_target(adoption)
    # After a squash merge and the deletion of the branch, only the content is left to show that the push arrived.
    if arrived or (merged and not _is_explained_by_another(session, adoption)):
        adoptions.append(session, run, adoption, "delivered")
    elif adoption.state == "issued":
        adoptions.append(session, run, adoption, "abandoned")
    if merged and adoption.delivered:
        adoptions.append(session, run, adoption, "live")
    return adoption.state == "live"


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
