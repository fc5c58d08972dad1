"""When a worker next looks at a pushed branch and its pull request."""

from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.database import clock
from rsi_api.ledger.runs import locks, steps
from rsi_api.ledger.tables import Adoption, PushedBranch, Run, Step
from rsi_core.runs.steps import TrackStep

# For each team, however many branches it has. That is a quarter of what GitHub allows one token.
LOOKS_A_MINUTE = 20
_MINUTE = timedelta(minutes=1)
_RETRY = timedelta(seconds=5)
_LONG_PAUSE = timedelta(hours=6)


def pause(quiet: timedelta, *, urgent: bool = False) -> timedelta:
    """The time until the next look at a branch of which there has been no news for `quiet`."""
    return max(_RETRY if urgent else _MINUTE, min(quiet / 2, _LONG_PAUSE), quiet / 30)


def is_followed(adoption: Adoption) -> bool:
    """Whether there is still news to wait for, such as a merge, or the reopening of a closed pull request."""
    if adoption.branch is None or not adoption.delivered:
        return False
    if adoption.pushed and adoption.pushed.pr_state in ("opening", "open"):
        return True
    return adoption.state != "live" and adoption.has_a_target and not adoption.superseded


def schedule(session: Session, adoption: Adoption) -> None:
    """The caller has locked the run."""
    if adoption.pushed:
        adoption.pushed.due_at = _next_look(session, adoption.pushed) if is_followed(adoption) else None


def _next_look(session: Session, pushed: PushedBranch) -> datetime:
    now = clock(session)
    urgent = pushed.pr_state == "opening" or pushed.adoption.reverted_by is not None
    usual = now + pause(now - pushed.changed_at, urgent=urgent)
    if pushed.resting_until is None:
        return usual
    return max(now + _RETRY if urgent else usual, pushed.resting_until)


def begin(session: Session, run: Run, adoption: Adoption) -> None:
    """For an adoption that was just delivered. The caller has locked the run."""
    if adoption.pushed and adoption.pushed.pr_state == "opening":
        look(session, run, adoption, routine=True)
    else:
        schedule(session, adoption)
    # Its pull request is to be closed, and it may have been merged just before the revert arrived.
    if (undone := adoption.reverts) and undone.branch and undone.pushed and undone.reverted_by is adoption:
        undone.pushed.changed_at = clock(session)
        look(session, run, undone)


def looks_at(session: Session, adoption: Adoption) -> list[Step]:
    tracks = select(Step).filter_by(run_id=adoption.run_id, kind="track").order_by(Step.id)
    return list(session.scalars(tracks.where(Step.given["adoption"].as_integer() == adoption.number)))


def look(session: Session, run: Run, adoption: Adoption, *, routine: bool = False) -> Step:
    """The caller has locked the run. A look that has begun may miss the newest state, so it is not reused."""
    if adoption.pushed and adoption.delivered:
        # This stands if the step fails or its worker dies.
        adoption.pushed.due_at = _next_look(session, adoption.pushed)
    for step in looks_at(session, adoption):
        if step.state == "ready" and (routine or not step.spec.expect(TrackStep).routine):
            return step
    label = steps.next_label(session, run, "track")
    return steps.add(
        session, run, TrackStep(kind="track", label=label, adoption=adoption.number, routine=routine)
    )


def due(session: Session, now: datetime) -> list[int]:
    """The ids of the adoptions to look at now. Pull requests that wait to be opened come first."""
    order = (PushedBranch.pr_state.is_distinct_from("opening"), PushedBranch.due_at)
    place = func.row_number().over(partition_by=PushedBranch.team_id, order_by=order).label("place")
    line = (
        select(PushedBranch.adoption_id, PushedBranch.team_id, place)
        .where(PushedBranch.due_at <= now)
        .subquery()
    )
    if not (first := session.execute(select(line).where(line.c.place <= LOOKS_A_MINUTE)).all()):
        return []
    had = Counter(session.scalars(select(PushedBranch.team_id).where(PushedBranch.looked_at > now - _MINUTE)))
    return [each.adoption_id for each in first if each.place + had[each.team_id] <= LOOKS_A_MINUTE]


def look_if_due(session: Session, adoption_id: int, now: datetime) -> None:
    run = locks.lock_run(session, session.scalars(select(Adoption.run_id).filter_by(id=adoption_id)).one())
    pushed = session.get_one(PushedBranch, adoption_id)
    if pushed.due_at is None or pushed.due_at > now:
        return
    if steps.active(session, run, "track"):
        pushed.due_at = _next_look(session, pushed)
    else:
        pushed.looked_at = now
        look(session, run, pushed.adoption, routine=True)
