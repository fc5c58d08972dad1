"""Work out, from the files' current bytes, exactly what an adoption or a revert would write."""

import rsi_hosts
from rsi_api.ledger.adoption import adoptions, candidates
from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.tables import Adoption, Candidate
from rsi_core.errors import Conflict, Refused
from rsi_core.evidence.sessions import admission
from rsi_core.harness import diffs, guards, rebase
from rsi_core.harness.folder import read_surface
from rsi_core.harness.layout import EDITABLE_BY_PEOPLE
from rsi_core.harness.rebase import FileConflict
from rsi_core.harness.sharing import placing
from rsi_core.harness.surface import Change, File, Surface
from rsi_core.history import trust
from rsi_core.pruning import protection, removal
from rsi_core.runs import reviews
from rsi_core.runs.kinds.apply import ApplyRun
from rsi_core.runs.steps import Reviewed
from rsi_core.text import count
from rsi_worker.repositories import committing, mirror, pushing
from rsi_worker.repositories.merge import merger
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces import host_files


def run(job: Job) -> Reviewed:
    step, candidate = job.gate, candidate_of(job)
    current, changes, branch = _work_out(job)
    if step.adoption:
        warnings = trust.revert_warnings(current, changes, job.settings) if job.run.imported else []
    else:
        warnings = validate(job, candidate, current, changes) + job.run.warnings(step.surface)
        # The run's hold may have said this already.
        if candidate.warning and candidate.warning not in " ".join(warnings):
            warnings.append(candidate.warning)
    job.save(f"review-{step.label}.changes", diffs.CHANGES.dump_json(changes))
    job.save_in_pieces(f"review-{step.label}.current", current.model_dump_json().encode())

    review = reviews.of(step.surface, candidate.notes, current, changes, job.results)
    if step.keep:
        kept = job.ledger(surfaces.kept, job.run, step.surface, step.keep).parts
        review["kept"] = [f"{part.path}:{part.line}" for part in kept]
    evidence = [] if step.adoption else [_origin(job, candidate)]
    return Reviewed(review={**review, "branch": branch, "warnings": warnings, "evidence": evidence})


def candidate_of(job: Job) -> Candidate:
    return job.ledger(candidates.get, job.run, job.step.surface)


def placed(job: Job, current: Surface) -> Surface:
    """The run has decided where its changes go, and a later edit of the setting `hosts` does not move them."""
    return current if job.gate.adoption else placing.as_in(job.base, current)


def validate(job: Job, candidate: Candidate, current: Surface, changes: list[Change]) -> list[str]:
    after = current.apply(changes)
    if job.ledger(surfaces.is_removal, job.run, candidate.label):
        # A pin may be newer than the run.
        if lost := protection.lost_pin(current, after):
            raise Refused(
                f"{candidate.label} cuts {lost}, which is pinned now.",
                terminal="Keep that part with --keep, or prune again.",
                page="Keep that part, or prune again.",
            )
        return removal.validate(current, after, job.settings)
    if job.run.traits.applies:
        return guards.validate(current, after, job.settings, "", EDITABLE_BY_PEOPLE)
    if candidate.component:
        allowed = admission.allowed_components(candidate.component)
        return guards.validate(current, after, job.settings, "", allowed)
    return guards.validate(current, after, job.settings, job.submission.task)


def _origin(job: Job, candidate: Candidate) -> str:
    if (traits := job.run.traits).applies:
        return job.submission.expect(ApplyRun).change.origin
    if traits.cuts:
        return "chosen by leaving parts of the harness out of rollouts on a suite"
    if traits.trains:
        return "found by a search on a suite's training tasks"
    if candidate.probed:
        return "one probe of this change, on the task that it was made from"
    if aim := candidate.aim:
        sessions = count(len(aim["sessions"]), "recorded session")
        return f"aimed at friction in {sessions} ({aim['title']}), and never probed"
    return "no session and no probe"


def _work_out(job: Job) -> tuple[Surface, list[Change], str | None]:
    """The surface to change, the changes, and for a remote the branch that holds that surface."""
    carry = _undo if job.gate.adoption else _redo
    if job.gate.checkout:
        current = placed(job, rsi_hosts.parse_surface(job.read(f"review-{job.step.label}.current")))
        return current, carry(job, current), None
    # A batch's first review follows its snapshot at once, and the adoption task fetches again in any case.
    with mirror.fetched(job, as_pinned=job.run.traits.applies and not job.results.of("review")) as remote:
        branch = _branch(job, remote)
        head = remote.head(branch)
        # A revert has no load check, and so needs no file outside the harness.
        export = None if job.gate.adoption else remote.export(head)
        found = read_surface(export.folder, "", remote.layout, export.own) if export else remote.surface(head)
        current = placed(job, found)
        # Nobody is asked about a change that no commit can hold.
        if changes := carry(job, current):
            committing.tree_with(remote.git, job.folder, head, changes)
        if export:
            host_files.save_for_review(job, export, current)
        return current, changes, branch


def _branch(job: Job, remote: mirror.Mirror) -> str:
    """An adoption that waits for its merge is undone on its own branch."""
    target, old = str(job.pinned.branch), adopted(job) if job.gate.adoption else None
    if old is None or old.state == "live" or old.dropped or old.branch not in remote.branches():
        return target
    changes = diffs.CHANGES.validate_json(old.changes)
    merged = any(pushing.ever_held(remote, change, str(old.parent), target) for change in changes)
    return target if merged else str(old.branch)


def adopted(job: Job) -> Adoption:
    """The adoption that the step reverts or tracks."""
    return job.ledger(adoptions.with_changes, job.run.team_id, job.gate.adoption or 0)


def _redo(job: Job, current: Surface) -> list[Change]:
    label = job.step.surface
    wanted = job.base.apply(job.ledger(surfaces.kept, job.run, label, job.gate.keep).changes)
    try:
        changes = rebase.redo(job.base.changes_to(wanted), current, merger(job))
    except Conflict as error:
        raise Conflict(f"{label} no longer applies: {error}. Undo that edit, or start a new run.") from None
    if not changes:
        raise Refused(
            f"The project already has all that {'this run' if job.run.traits.applies else label} changes.",
            terminal=f"`rsi decline {job.run.number}` closes the run.",
            page="You can decline the run.",
        )
    return changes


def _undo(job: Job, current: Surface) -> list[Change]:
    adoption = adopted(job)
    number, made = adoption.number, diffs.CHANGES.validate_json(adoption.changes)
    try:
        changes = rebase.undo(made, current, merger(job))
    except Conflict as error:
        fix = "Undo that edit, or remove the change by hand."
        if isinstance(error, FileConflict) and (later := _culprit(job, current, adoption, error.path)):
            fix = f"Adoption {later.number} ({later.entry}) changed it later: revert that first."
        raise Conflict(f"Adoption {number} cannot be reverted: {error}. {fix}") from None
    if not (changes or job.gate.gone):
        if adoption.pushed and adoption.pushed.pr_state == "closed" and adoption.dropped:
            raise Refused(
                f"The pull request of adoption {number} was closed, so there is nothing to revert.",
                terminal=f"After `rsi revert {number} --gone`, the change can be offered again.",
            )
        raise Refused(
            f"Nothing of adoption {number} is left in these files, so there is nothing to revert.",
            terminal=f"If it was taken out by hand, `rsi revert {number} --gone` records that.",
        )
    return changes


def _culprit(job: Job, current: Surface, adoption: Adoption, path: str) -> Adoption | None:
    """The later adoption before which this one could still be taken out of a file, and after which it could not."""
    # The rules file may have had another of its names then.
    names = current.layout.rules_names if path in current.layout.rules_names else (path,)
    own = [change for change in diffs.CHANGES.validate_json(adoption.changes) if change.path in names]

    def conflicts(file: File | None) -> bool:
        try:
            rebase.undo(own, current.model_copy(update={"files": {path: file} if file else {}}), merger(job))
        except FileConflict:
            return True
        return False

    later = job.ledger(adoptions.later_on_file, adoption, names)
    return next((found for found, did in later if conflicts(did.after) and not conflicts(did.before)), None)
