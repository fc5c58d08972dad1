"""Have the reflector write one lesson about an adoption."""

from rsi_api.ledger.runs import steps
from rsi_core.errors import Invalid
from rsi_core.evolution import example
from rsi_core.missions import assembly, replies
from rsi_core.missions.assembly import Candidate
from rsi_core.missions.parts import Brief
from rsi_core.runs.steps import Probed, Reflected
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job
from rsi_worker.steps import amend


def run(job: Job) -> Reflected:
    brief = _of_search(job) if job.run.traits.trains else _of_loop(job)
    answer = editor.ask(job, job.step.stem, brief, replies.parse_lesson)
    if (lesson := answer.value) is None:
        raise Invalid(f"No lesson was written: {answer.refusal}")
    return Reflected(
        cue=job.masked(lesson.cue),
        text=job.masked(lesson.text),
        evidence=job.masked(lesson.evidence),
        confidence=lesson.confidence,
        retried=answer.retried,
        mission=answer.mission,
    )


def _of_loop(job: Job) -> Brief:
    references = job.results.of("probe", "reference")
    before = next(label for label, probe in references.items() if isinstance(probe, Probed))
    if not isinstance(job.results.of("probe")[job.step.surface], Probed):
        raise Invalid(f"The probe of {job.step.surface} errored, so there is no evidence to learn from.")
    adopted = editor.candidate(job, job.step.surface)
    return assembly.reflect(
        job.submission.task, job.base, editor.evidence(job, before), adopted, job.settings
    )


def _of_search(job: Job) -> Brief:
    """Later editors read the lesson, so it comes from a training task and never from the closing trial."""
    found = example.of(job.ledger(steps.all_results, job.run))
    before, after = (editor.evidence(job, label) for label in (found.before, found.after))
    adopted = Candidate(after, job.surface(job.step.surface), found.notes)
    brief = assembly.reflect(job.suite[found.task].task.prompt, job.base, before, adopted, job.settings)
    return amend.without_held_out(job, brief, found.training)
