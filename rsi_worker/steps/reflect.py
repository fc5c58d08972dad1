"""Have the reflector write one lesson about an adoption."""

from rsi_core.errors import Invalid
from rsi_core.missions import assembly, replies
from rsi_core.runs.steps import Probed, Reflected
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job


def run(job: Job) -> Reflected:
    references = job.results.of("probe", "reference")
    before = next(label for label, probe in references.items() if isinstance(probe, Probed))
    if not isinstance(job.results.of("probe")[job.step.surface], Probed):
        raise Invalid(f"The probe of {job.step.surface} errored, so there is no evidence to learn from.")
    adopted = editor.candidate(job, job.step.surface)
    brief = assembly.reflect(
        job.submission.task, job.base, editor.evidence(job, before), adopted, job.settings
    )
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
