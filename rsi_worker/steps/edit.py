"""Have an editor propose a delta, or compose one from the proposals."""

from rsi_api.ledger import library
from rsi_core import delta, diffs, guards, missions, replies
from rsi_core.missions import Editing
from rsi_core.missions.parts import Brief
from rsi_core.steps import Edited
from rsi_core.surface import Surface
from rsi_worker import editor, project_files
from rsi_worker.job import Job


def propose(job: Job) -> Edited:
    editing = _editing(job)
    lessons = job.ledger(lambda session: library.for_mission(session, job.run))
    return _edit(job, editing.surface, missions.propose(editing, job.step.label[:3].upper(), lessons))


def compose(job: Job) -> Edited:
    editing = _editing(job)
    candidates = [editor.candidate(job, label) for label in job.step.proposals]
    return _edit(job, editing.surface, missions.compose(editing, candidates))


def _editing(job: Job) -> Editing:
    probes = [editor.evidence(job, label) for label in job.step.probes]
    return Editing(job.submission.task, job.base, job.surface(job.step.surface), probes, job.settings)


def _edit(job: Job, start: Surface, brief: Brief) -> Edited:
    def accept(reply: str) -> tuple[Surface, str]:
        proposal = replies.parse_proposal(reply, job.settings.budgets.notes)
        after = delta.apply(start, proposal.edits)
        # Against the run's base, since all rounds together become one adoption.
        guards.validate(job.base, after, job.settings, job.submission.task)
        return after, proposal.notes

    label = job.step.label
    answer = editor.ask(job, label, brief, accept, project_files.of(job).folder)
    after, notes = answer.value or (start, "")
    changes = job.base.changes_to(after)
    job.save(f"{label}.changes", diffs.CHANGES.dump_json(changes))
    if answer.refusal:
        job.notes.append(f"{label} kept its base, since both of its replies were refused: {answer.refusal}")
    return Edited(
        differs=bool(changes),
        notes=job.masked(notes),
        retried=answer.retried,
        fallback=answer.refusal,
        mission=answer.mission,
        words=diffs.added_words(start.changes_to(after)),
    )
