"""A change for many repositories: where it comes from, and where it has been already."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, exists, select
from sqlalchemy.orm import Session

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import adoptions, candidates
from rsi_api.ledger.runs import lifecycle, locks, steps, trials
from rsi_api.ledger.tables import Adoption, Run, Trial
from rsi_core.errors import Refused, UsageError
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.sharing import portable
from rsi_core.missions.replies import parse_proposal
from rsi_core.runs.kinds.apply import ApplyRun, FleetChange
from rsi_core.runs.pull_requests import rejection
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.trials import wording
from rsi_core.wire.batches import NewBatch
from rsi_core.wire.views import FileHashes


def store(session: Session, team_id: int, new: NewBatch) -> FleetChange | None:
    """The change that a batch applies, if it is of that kind."""
    if not RUN_KINDS[new.kind].traits.applies:
        return None
    if (new.edits is None) == (new.adoption is None) or new.dry_run or new.fake:
        raise UsageError(
            "A batch of the kind `apply` needs either `edits` or `adoption`, and is neither fake nor dry."
        )
    if new.adoption:
        return _of_adoption(session, adoptions.get(session, team_id, new.adoption))
    proposal, layouts = parse_proposal(text := new.edits or "", len(text)), list(rsi_hosts.layouts())
    if not proposal.edits:
        raise UsageError("The <edits> block is empty, so there is nothing to apply.")
    sha = blobs.put_bytes(session, team_id, portable.dump(proposal.edits, layouts))
    return FleetChange(edits=sha, title=portable.title(proposal.edits, layouts), notes=proposal.notes)


def _of_adoption(session: Session, adoption: Adoption) -> FleetChange:
    name, run, layouts = f"Adoption {adoption.number}", adoption.run, list(rsi_hosts.layouts())
    tried = trials.of_change(session, run, (adoption.surface_before, adoption.surface_after))
    for is_unfit, why in (
        (adoption.reverts_id, "is a revert"),
        (not adoption.delivered, f"is {adoption.state}, and was not delivered"),
        (adoption.reverted_by, "was reverted"),
        (adoption.regressed, "has regressed in later sessions"),
        (tried and tried[0].verdict == "worse", "was found worse by a trial"),
    ):
        if is_unfit:
            raise Refused(f"{name} {why}, so it is not applied elsewhere. `rsi ledger` lists the others.")

    trial = trials.summary(session, tried[0]) if tried else None
    origin = f"from adoption {adoption.number} of {run.project.key}"
    origin += f", whose trial in run {trial['run']} found it {wording.upshot(trial)} there" if trial else ""
    doubts = [] if trial and wording.proved(trial) else [f"no trial has proved adoption {adoption.number}"]
    about = {
        "origin": origin,
        "warning": "; ".join([*doubts, *run.warnings(adoption.label)]) or None,
        "adoption": adoption.number,
    }
    # It keeps its identity, unless its edits have been pruned.
    if isinstance(earlier := run.submission, ApplyRun) and blobs.want(
        session, run.team_id, earlier.change.edits
    ):
        return earlier.change.model_copy(update=about)
    if not (edits := portable.of_changes(CHANGES.validate_json(adoption.changes), layouts)):
        raise Refused(f"{name} changes no text, so there is nothing to apply.")
    sha = blobs.put_bytes(session, run.team_id, portable.dump(edits, layouts))
    candidate = candidates.get(session, run, adoption.label)
    title = candidate.title or portable.title(edits, layouts)
    return FleetChange(edits=sha, title=title, notes=candidate.notes).model_copy(update=about)


def _same_change(run: Run) -> ColumnElement[bool]:
    """Whether the run of the enclosing query has offered this run's change to its project."""
    edits = Run.submitted["change"]["edits"].astext
    return and_(Run.project_id == run.project_id, edits == run.submission.expect(ApplyRun).change.edits)


def supersede(session: Session, run: Run) -> None:
    """Close the user's earlier runs that still offer the same change to the same place. The project is locked."""

    def place(of: Run) -> object:
        return of.submitted["source"].get("location"), of.submitted["source"].get("ref")

    earlier = select(Run).where(_same_change(run), Run.id < run.id)
    earlier = earlier.filter_by(outcome="pending", user_name=run.user_name).with_for_update(key_share=True)
    for old in session.scalars(earlier):
        if place(old) == place(run) and not adoptions.is_under_way(session, old):
            lifecycle.close(session, [old.id])
            steps.note(session, old, f"run {run.number} has taken its place")


def unfinished_trial(session: Session, run: Run, surfaces: tuple[str, str]) -> Run | None:
    """A trial of the run's change that is live, or was cut short and can go on. A new one would pay twice."""
    begun = exists().where(Trial.run_id == Run.id)
    is_same = begun.where(Trial.baseline == surfaces[0], Trial.candidate == surfaces[1])
    is_same_run = ~begun & (trials.tried_run(Run) == str(run.number))
    is_capped = Run.outcome.in_(("aborted_budget", "aborted_timeout"))
    can_go_on = locks.LIVE | is_capped | (Run.outcome.in_(("failed", "aborted")) & (Run.usd > 0))
    query = select(Run).filter_by(project_id=run.project_id, fake=False, pruned=False)
    return session.scalar(query.where(is_same | is_same_run, can_go_on).order_by(Run.id.desc()).limit(1))


def why_repeated(
    session: Session, run: Run, checkout: str | None, target: str | None, files: Sequence[FileHashes]
) -> str | None:
    """Why the run's change must not go to a checkout, or to a remote's branch `target`, once more."""
    source = Adoption.number == run.submission.expect(ApplyRun).change.adoption
    earlier = select(Adoption).join(Adoption.run).where(Adoption.project_id == run.project_id)
    earlier = earlier.where(_same_change(run) | source, Adoption.reverts_id.is_(None))
    for each in session.scalars(earlier.order_by(*adoptions.NEWEST_FIRST)):
        if each.rejected:
            return rejection(each.number)
        if (each.checkout, each.target) != (checkout, target) or each.given_up or each.reverted_by:
            continue
        name = f"adoption {each.number}"
        if each.state == "issued":
            return f"It is approved already, as {name}."
        if each.branch and each.state != "live":
            return f"It was pushed to the branch {each.branch} already, as {name}."
        # A checkout whose files are as they were before has had the change discarded.
        if not checkout or each.approval.files != list(files):
            return f"It got the change as {name}, and has edited it since."
    return None
