"""Work out, from the files' current bytes, exactly what an adoption or a revert would write."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from rsi_api.ledger import adoptions
from rsi_api.ledger.tables import Adoption
from rsi_core import candidates, diffs, guards, rebase, skills
from rsi_core.errors import Conflict, Refused
from rsi_core.history import trust
from rsi_core.layout import CODE
from rsi_core.rebase import FileConflict
from rsi_core.sessions import admission
from rsi_core.steps import Probed, Reviewed
from rsi_core.surface import Change, File, Surface
from rsi_core.text import count
from rsi_core.views import ProbeStatus, Review
from rsi_worker import mirror
from rsi_worker.job import Job
from rsi_worker.merge import merger


@dataclass(frozen=True)
class Adopted:
    """What a revert needs of the adoption that it undoes."""

    changes: list[Change]
    branch: str | None
    parent: str | None
    live: bool


def run(job: Job) -> Reviewed:
    step, warnings = job.step, []
    current, branch = _current(job)
    if step.adoption:
        changes = _undo(job, current)
        warnings = trust.revert_warnings(current, changes, job.settings) if job.run.imported else []
    else:
        changes = _redo(job, current)
        warnings = validate(job, current, changes)
        warnings += [job.run.hold] if job.run.hold and step.surface == job.run.selected else []
        if job.run.fake_candidates:
            warnings.append("this change was written by the fake agent, not by a model")
    job.save(f"review-{step.label}.changes", diffs.CHANGES.dump_json(changes))
    job.save(f"review-{step.label}.current", current.model_dump_json().encode())

    after, files, probed = current.apply(changes), diffs.hashes(changes), job.run.kind == "loop"
    review = Review(
        label=step.surface,
        branch=branch,
        files=files,
        scripts=[change.path for change in changes if change.after and after.component(change.path) in CODE],
        diff=diffs.unified(changes),
        always_on=(skills.always_on_size(current), skills.always_on_size(after)),
        total=(current.size, after.size),
        verifier_before=[_status(job, f"ref{i}") for i in range(job.settings.k) if probed],
        verifier_after=_status(job, step.surface) if probed else "unverified",
        notes=candidates.notes(job.results, step.surface),
        warnings=warnings,
        digest=diffs.digest(files),
        surfaces=(current.sha, after.sha),
        evidence=[] if step.adoption else [_origin(job)],
        trial=None,
        blocked=None,
    )
    return Reviewed(review=review)


def validate(job: Job, current: Surface, changes: list[Change]) -> list[str]:
    after = current.apply(changes)
    if suggestion := candidates.suggestions(job.results).get(job.step.surface):
        return guards.validate(current, after, job.settings, "", admission.fence(suggestion.component))
    return guards.validate(current, after, job.settings, job.submission.task)


def _origin(job: Job) -> str:
    if (suggestion := candidates.suggestions(job.results).get(job.step.surface)) is None:
        return "one probe of this change, on the task that it was made from"
    if aim := suggestion.aim:
        return f"aimed at friction in {count(len(aim.sessions), 'recorded session')} ({aim.title}), and never probed"
    return "no session and no probe"


def _current(job: Job) -> tuple[Surface, str | None]:
    """The surface to change, and for a remote the branch that holds it."""
    if job.step.checkout:
        return Surface.model_validate_json(job.read(f"review-{job.step.label}.current")), None
    branch = str(job.pinned.branch)
    with mirror.fetched(job) as remote:
        old = adopted(job) if job.step.adoption else None
        # An adoption that was never merged is undone on its own branch.
        if old and old.branch in remote.branches() and not old.live:
            merged = any(remote.ever_held(change, str(old.parent), branch) for change in old.changes)
            branch = branch if merged else str(old.branch)
        return remote.surface(remote.head(branch)), branch


def adopted(job: Job) -> Adopted:
    def read(session: Session) -> Adopted:
        found = adoptions.get(session, job.run.team_id, job.step.adoption or 0)
        return Adopted(
            diffs.CHANGES.validate_json(found.changes), found.branch, found.parent, found.state == "live"
        )

    return job.ledger(read)


def _redo(job: Job, current: Surface) -> list[Change]:
    label = job.step.surface
    try:
        changes = rebase.redo(job.base.changes_to(job.surface(label)), current, merger(job))
    except Conflict as error:
        raise Conflict(f"{label} no longer applies: {error}. Undo that edit, or start a new run.") from None
    if not changes:
        raise Refused(
            f"The project already has all that {label} changes. `rsi decline {job.run.number}` closes the run."
        )
    return changes


def _undo(job: Job, current: Surface) -> list[Change]:
    number = job.step.adoption or 0
    made = adopted(job).changes
    try:
        changes = rebase.undo(made, current, merger(job))
    except Conflict as error:
        fix = "Undo that edit, or remove the change by hand."
        if isinstance(error, FileConflict) and (later := _culprit(job, made, error.path)):
            fix = f"Adoption {later.number} ({later.entry}) changed it later: revert that first."
        raise Conflict(f"Adoption {number} cannot be reverted: {error}. {fix}") from None
    if not changes:
        raise Refused(f"Nothing of adoption {number} is left in these files, so there is nothing to revert.")
    return changes


def _culprit(job: Job, made: list[Change], path: str) -> Adoption | None:
    """The later adoption before which `made` could still be taken out of a file, and after which it could not."""
    own, number = [change for change in made if change.path == path], job.step.adoption or 0

    def conflicts(file: File | None) -> bool:
        try:
            rebase.undo(own, Surface(files={path: file} if file else {}), merger(job))
        except FileConflict:
            return True
        return False

    later = job.ledger(lambda s: adoptions.later_on_file(s, adoptions.get(s, job.run.team_id, number), path))
    return next((found for found, did in later if conflicts(did.after) and not conflicts(did.before)), None)


def _status(job: Job, label: str) -> ProbeStatus:
    result = job.results.get(f"probe:{label}")
    return result.status if isinstance(result, Probed) else "errored"
