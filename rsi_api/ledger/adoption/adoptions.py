"""The record of adoptions, and of what became of each."""

from collections.abc import Collection, Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from rsi_api.ledger import states
from rsi_api.ledger.access import audit
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import candidates, following, learning
from rsi_api.ledger.history import library
from rsi_api.ledger.runs import locks, retention, steps
from rsi_api.ledger.tables import Adoption, Approval, Event, Project, PushedBranch, Run, Step
from rsi_core.errors import NotFound, Refused
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.surface import Change
from rsi_core.runs.pull_requests import rejection
from rsi_core.wire.requests import DeliveryReport, Remote
from rsi_core.wire.views import AdoptionEvent, FileHashes

# An import adds rows that are older than those before them.
NEWEST_FIRST = (Adoption.created_at.desc(), Adoption.id.desc())


def get(session: Session, team_id: int, number: int) -> Adoption:
    found = session.scalar(select(Adoption).where(Adoption.team_id == team_id, Adoption.number == number))
    if found is None:
        raise NotFound(f"There is no adoption {number}.", terminal="`rsi ledger` lists them.")
    return found


def with_changes(session: Session, team_id: int, number: int) -> Adoption:
    """For use after the transaction has ended."""
    session.refresh(found := get(session, team_id, number), ["changes"])
    return found


def of_run(session: Session, run: Run) -> Sequence[Adoption]:
    return session.scalars(select(Adoption).where(Adoption.run_id == run.id).order_by(Adoption.id)).all()


def is_under_way(session: Session, run: Run) -> bool:
    return bool(steps.active(session, run, "adopt")) or any(a.state == "issued" for a in of_run(session, run))


def of_project(team_id: int, project: str) -> Select[Adoption]:
    """The adoptions of a project, and of the remotes that were run from within it. Newest first."""
    query = select(Adoption).join(Adoption.run).join(Run.project).where(Adoption.team_id == team_id)
    return query.where((Project.key == project) | (Run.origin == project)).order_by(*NEWEST_FIRST)


def for_entry(session: Session, caller: Caller, project: str, entry: str) -> Adoption:
    """The newest adoption of a library entry that is still in effect, or else its newest."""
    domain, _, name = entry.partition("/")
    query = of_project(caller.team_id, project).where(Adoption.domain == domain, Adoption.slug == name)
    found = [a for a in session.scalars(query) if a.delivered and a.reverts_id is None]
    if not found:
        raise NotFound(f'This project has no library entry "{entry}".', terminal="`rsi library` lists them.")
    return next((adoption for adoption in found if adoption.in_effect), found[0])


def revertible(session: Session, run: Run, number: int) -> Adoption:
    adoption = get(session, run.team_id, number)
    if adoption.run_id != run.id:
        raise NotFound(f"Adoption {number} does not come from run {run.number}.")
    if adoption.reverts:
        again = f"`rsi adopt {adoption.label} --run {run.number}` brings the change back."
        raise Refused(f"Adoption {number} is a revert.", terminal="" if run.imported else again)
    if undoing := adoption.reverted_by:
        raise Refused(f"Adoption {number} was reverted already, by adoption {undoing.number}.")
    if waiting := adoption.reverting:
        raise Refused(
            f"Adoption {waiting.number} reverts adoption {number} already, and waits for its branch {waiting.branch} "
            "to be merged. Merge it, close its pull request, or delete the branch."
        )
    if not adoption.delivered:
        withdraw = f"`rsi withdraw {number}` takes back its approval." if adoption.state == "issued" else ""
        raise Refused(
            f"Adoption {number} is {adoption.state} and was not delivered, so it cannot be reverted.",
            terminal=withdraw,
        )
    return adoption


def why_rejected(session: Session, run: Run, files: list[FileHashes]) -> str | None:
    """The same bytes are not pushed again to a project that has closed their pull request."""
    if not isinstance(run.submission.source, Remote):
        return None
    closed = select(Adoption).filter_by(project_id=run.project_id, imported=None).join(Adoption.pushed)
    found = session.scalars(closed.where(PushedBranch.pr_state == "closed"))
    return next(
        (rejection(each.number) for each in found if each.rejected and each.approval.files == files), None
    )


def later_on_file(
    session: Session, adoption: Adoption, names: Collection[str]
) -> list[tuple[Adoption, Change]]:
    """The later adoptions in effect that changed a file, newest first, each with what it did to the file."""
    later = select(Adoption).filter_by(project_id=adoption.project_id)
    later = later.where(Adoption.created_at > adoption.created_at)
    return [
        (found, change)
        for found in session.scalars(later.order_by(*NEWEST_FIRST))
        if found.in_effect
        for change in CHANGES.validate_json(found.changes)
        if change.path in names
    ]


def approval_for(session: Session, run: Run, step: Step) -> Approval | None:
    approvals = select(Approval).join(Step).where(Step.run_id == run.id)
    return session.scalar(approvals.where(Step.name == f"review:{step.spec.label}"))


def issued_for(session: Session, approval: Approval) -> Adoption | None:
    return session.scalar(select(Adoption).where(Adoption.approval_id == approval.id))


def append(
    session: Session, run: Run, adoption: Adoption, event: AdoptionEvent, link: str | None = None
) -> None:
    """Record what became of an adoption. The caller has locked the run. A repeat adds nothing."""
    if any(earlier.kind == event for earlier in adoption.events):
        return
    states.move(adoption, event)
    adoption.events[-1].link = link
    if adoption.reverts and adoption.finished:
        library.retire(session, [each.id for each in adoption.reverts.same_candidate if each.reverted_by])
    if event != "delivered":
        return
    following.begin(session, run, adoption)
    if adoption.reverts:
        return
    # A run stays pending while it has a standalone candidate that is not adopted.
    taken = {found.label for found in of_run(session, run) if found.delivered}
    if all(label in taken for label, each in candidates.offered(session, run).items() if each.standalone):
        session.execute(states.move_all(Run, "adopted").where(Run.id == run.id))
    learning.begin(session, run, adoption)
    retention.prune(session, [run.id])


def lock_for_delivery(session: Session, caller: Caller, number: int) -> tuple[Run, Adoption]:
    """An adoption that the caller may write into its checkout, with its run locked."""
    adoption = get(session, caller.team_id, number)
    run = locks.lock_run(session, adoption.run_id)
    session.refresh(adoption, ["events"])
    automatic = adoption.approval.auto and adoption.approval.user_name == caller.user
    # A maintainer can approve for the checkout that a member submitted from, and only the member can write there.
    own = run.user_name == caller.user and run.submitted["source"].get("location") == adoption.checkout
    if not (automatic or (own and adoption.checkout)):
        caller.require("maintainer")
    if adoption.checkout is None:
        raise Refused(f"Adoption {number} goes to a remote, and only the adoption task delivers those.")
    return run, adoption


def report(session: Session, caller: Caller, number: int, outcome: DeliveryReport) -> Adoption:
    """Record the CLI's report of whether it wrote an adoption into its checkout."""
    run, adoption = lock_for_delivery(session, caller, number)
    run.handoff = outcome.handoff
    gives_up = (adoption.state, outcome.event) == ("issued", "abandoned")
    if gives_up and {run.user_name, adoption.approval.user_name} != {caller.user}:
        audit.on_run(session, caller, "abandon", run, adoption=number)
    append(session, run, adoption, outcome.event)
    return adoption


def abandon_undelivered(session: Session, run: Run, step: Step) -> None:
    """For a step that has failed for good. A push may have arrived all the same, so it is left to `pushes`."""
    approval = approval_for(session, run, step)
    adoption = issued_for(session, approval) if approval else None
    if adoption and adoption.state == "issued" and adoption.branch is None:
        append(session, run, adoption, "abandoned")


def issued(team_id: int) -> Select[Adoption]:
    """The adoptions that are neither delivered nor given up, oldest first: a later one may build on an earlier."""
    settled = Adoption.events.any(Event.kind != "issued")
    return select(Adoption).where(Adoption.team_id == team_id, ~settled).order_by(Adoption.id)
