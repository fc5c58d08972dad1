"""An adoption's pull request: asking for one, what it says, and what its forge answers."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, candidates, evidence, following, learning
from rsi_api.ledger.database import clock
from rsi_api.ledger.runs import attempts, locks
from rsi_api.ledger.tables import Adoption, PushedBranch, Run, Step
from rsi_core.errors import Refused
from rsi_core.runs.steps import Reviewed
from rsi_core.wire.requests import PullRequestWish
from rsi_core.wire.views import ForgeState, Review


@dataclass(frozen=True)
class Account:
    """What a pull request tells of its adoption."""

    subject: str
    review: Review
    approver: str
    # For a revert: the number of the adoption that it takes out, and that one's pull request.
    reverts: int | None
    reverts_url: str | None


def ask(session: Session, caller: Caller, number: int, wish: PullRequestWish) -> Adoption:
    """Have one opened for a branch that was pushed earlier, or try again now. A repeat opens no second one."""
    adoption = adoptions.get(session, caller.team_id, number)
    run = locks.lock_run(session, adoption.run_id)
    session.expire(adoption)
    if adoption.branch is None or adoption.given_up:
        raise Refused(f"Adoption {number} has pushed no branch, so it can have no pull request.")
    pushed = adoption.pushed
    is_settled = adoption.state == "live" or adoption.superseded or not adoption.has_a_target
    if pushed is None or pushed.pr_number or is_settled:
        return adoption
    if pushed.pr_state is None:
        audit.record(session, caller, "pull request", {"adoption": number, "project": run.project.key})
    run.handoff = wish.handoff
    pushed.pr_state, pushed.problem, pushed.changed_at = "opening", None, clock(session)
    if adoption.delivered:
        following.look(session, run, adoption, routine=True)
    return adoption


def _of_attempt(session: Session, attempt_id: int) -> tuple[Run, Step, Adoption, PushedBranch]:
    run, attempt = attempts.lock(session, attempt_id)
    adoption = adoptions.get(session, run.team_id, attempt.step.gate.adoption or 0)
    assert adoption.pushed
    return run, attempt.step, adoption, adoption.pushed


def may_call(session: Session, attempt_id: int, forge: str) -> bool:
    """False while a rate limit holds that any worker has met on this forge for the team."""
    run, _, _, pushed = _of_attempt(session, attempt_id)
    rests = select(func.max(PushedBranch.resting_until)).filter_by(team_id=run.team_id, forge=forge)
    until = session.scalar(rests.where(PushedBranch.resting_until > func.clock_timestamp()))
    pushed.forge, pushed.resting_until = forge, until
    return until is None


def rest(session: Session, attempt_id: int, until: datetime) -> None:
    *_, pushed = _of_attempt(session, attempt_id)
    pushed.resting_until, pushed.problem = until, None


def account(session: Session, attempt_id: int) -> Account | None:
    """None while another worker looks at the same adoption. A forge may take two requests that arrive together."""
    run, step, adoption, _ = _of_attempt(session, attempt_id)
    if any(
        other.state == "running" and other.id != step.id for other in following.looks_at(session, adoption)
    ):
        return None
    reviewed, undone = session.get_one(Step, adoption.approval.review_id), adoption.reverts
    result = reviewed.result
    assert isinstance(result, Reviewed)
    return Account(
        subject=candidates.get(session, run, adoption.label).title or run.submitted["task"],
        review=evidence.added_to(result.review, session, run, reviewed.gate),
        approver=adoption.approval.user_name,
        reverts=undone.number if undone else None,
        reverts_url=undone.pushed.pr_url if undone and undone.pushed else None,
    )


def record(session: Session, attempt_id: int, number: int, url: str, state: ForgeState) -> None:
    run, _, adoption, pushed = _of_attempt(session, attempt_id)
    pushed.problem = None
    # An answer that was slow to be recorded cannot undo a merge.
    if pushed.pr_state in (state, "merged"):
        return
    pushed.pr_state, pushed.pr_number, pushed.pr_url, pushed.changed_at = state, number, url, clock(session)
    if adoption.state != "live":
        pushed.dropped = state == "closed"
    # Reviewers may have reworded it. Only the target's files can tell that a revert has done its work.
    if state == "merged" and adoption.in_effect:
        adoptions.append(session, run, adoption, "live")
    learning.reconsider(session, run, adoption)


def record_problem(session: Session, attempt_id: int, problem: str) -> None:
    *_, pushed = _of_attempt(session, attempt_id)
    pushed.problem = problem


def give_up(session: Session, attempt_id: int) -> None:
    """The branch was merged or reverted before its pull request could be opened."""
    *_, pushed = _of_attempt(session, attempt_id)
    if pushed.pr_state == "opening":
        pushed.pr_state = pushed.problem = None
