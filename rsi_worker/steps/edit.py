"""Have an editor propose a delta, or compose one from the proposals."""

from collections.abc import Callable
from pathlib import Path

from rsi_api.ledger.history import library
from rsi_core.errors import Invalid
from rsi_core.harness import delta, diffs, guards
from rsi_core.harness.guards import references
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.sharing import placing
from rsi_core.harness.surface import Change, Surface
from rsi_core.missions import assembly, proposals
from rsi_core.missions.assembly import Editing
from rsi_core.missions.parts import Brief
from rsi_core.runs.steps import Edited, EditorStep
from rsi_worker.agents import editor
from rsi_worker.agents.editor import Answer
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces import inventory, project_files


def propose(job: Job) -> Edited:
    editing = _editing(job)
    lessons = job.ledger(library.for_mission, job.run)
    lever = str(job.step.expect(EditorStep).lever).upper()
    return _edit(job, editing.surface, assembly.propose(editing, lever, lessons))


def compose(job: Job) -> Edited:
    editing = _editing(job)
    proposals = [editor.candidate(job, label) for label in job.step.expect(EditorStep).proposals]
    return _edit(job, editing.surface, assembly.compose(editing, proposals))


def _editing(job: Job) -> Editing:
    probes = [editor.evidence(job, label) for label in job.step.expect(EditorStep).probes]
    return Editing(job.submission.task, job.base, job.surface(job.step.surface), probes, job.settings)


def _require_folders(start: Surface, after: Surface, files: project_files.ProjectFiles) -> None:
    """Rules for a folder without files would never load."""
    for path in sorted(after.files.keys() - start.files.keys()):
        folder = after.layout.nested_folder(path)
        if folder and ((found := files.folder / folder).is_symlink() or not found.is_dir()):
            raise Invalid(
                f"{shown(path)}: the project has no such folder. Name one that it has, or use {after.rules}."
            )


def ask(
    job: Job,
    start: Surface,
    brief: Brief,
    files: project_files.ProjectFiles,
    project_with: Callable[[Surface], Project],
    *,
    folder: Path | None = None,
    check: Callable[[Surface], None] | None = None,
) -> Answer[tuple[Surface, str]]:
    """The edited surface and the editor's notes. The editor may read `folder`, and `check` is a further guard."""

    def accept(reply: str) -> tuple[Surface, str]:
        proposal = proposals.read(reply, job.settings.budgets.notes)
        after = delta.apply(start, placing.moved(proposal.edits, start))
        # Against the run's base, since all rounds together become one adoption.
        guards.validate(job.base, after, job.settings, job.submission.task)
        _require_folders(start, after, files)
        if check:
            check(after)
        return after, proposal.notes

    def question(proposed: tuple[Surface, str]) -> None:
        project = project_with(proposed[0])
        references.refuse_missing(references.added(start.changes_to(proposed[0]), project), project)

    return editor.ask(job, job.step.label, brief, accept, folder, question)


def missing(job: Job, changes: list[Change], project: Project) -> list[str]:
    return list(dict.fromkeys(job.masked(each.what) for each in references.added(changes, project)))


def _edit(job: Job, start: Surface, brief: Brief) -> Edited:
    step, files = job.step.expect(EditorStep), project_files.of(job)
    label, project_with = step.label, inventory.projects(job, files, [*step.probes, *step.proposals])
    answer = ask(job, start, brief, files, project_with, folder=files.folder)
    after, notes = answer.value or (start, "")
    changes = job.base.changes_to(after)
    job.save(f"{label}.changes", diffs.CHANGES.dump_json(changes))
    if answer.refusal:
        job.notes.append(f"{label} kept its base, since both of its replies were refused: {answer.refusal}")
    edited = Edited(
        differs=bool(changes),
        notes=job.masked(notes),
        retried=answer.retried,
        fallback=answer.refusal,
        mission=answer.mission,
        words=diffs.added_words(start.changes_to(after)),
        missing=missing(job, changes, project_with(after)),
    )
    if doubt := edited.doubt(label):
        job.notes.append(doubt)
    return edited
