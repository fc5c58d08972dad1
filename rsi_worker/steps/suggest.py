"""Turn the friction of recorded sessions into candidates: by drafting them, and by a model's diagnosis."""

from collections import Counter
from collections.abc import Collection

from rsi_api.ledger.adoption import outcomes
from rsi_api.ledger.history import library
from rsi_core.errors import Invalid
from rsi_core.evidence.sessions import admission, diagnosis, drafts, health, remedies, splitting
from rsi_core.evidence.sessions.records import Draft, Findings, Trouble
from rsi_core.harness import diffs, skills
from rsi_core.harness.surface import Change
from rsi_core.missions.lesson import Lesson
from rsi_core.runs.kinds.reflect import ReflectRun
from rsi_core.runs.steps import Diagnosed, Suggested, Suggestion
from rsi_core.text import advice, count
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job

_NAMES = {"rules": "rule"}
_NOTED = 3


def suggest(job: Job) -> Suggested:
    findings, aimed_at = _findings(job), _aimed_at(job)
    written = job.submission.expect(ReflectRun).reflection.edits
    if written is None:
        named = [
            (_NAMES.get(draft.component, draft.component), draft)
            for draft in drafts.drafts(findings, job.base)
        ]
        named += [("fix", draft) for draft in health.repairs(job.base, job.settings.budgets)]
        job.notes.extend(map(job.masked, _without_remedy(findings)))
    else:
        named = [("edit", draft) for draft in splitting.written(written, job.base)]

    used: Counter[str] = Counter()
    suggestions = []
    for name, draft in named:
        try:
            changes = admission.changes(draft, job.base, job.settings)
        except Invalid as error:
            if written is not None:
                raise
            job.notes.append(f'the draft "{draft.title}" is not offered: {error}')
            continue
        if changes:
            held = admission.why_held(draft, aimed_at)
            suggestions.append(_offer(job, f"{name}{used[name]}", draft, changes, held))
            used[name] += 1
    return Suggested(
        suggestions=suggestions,
        sessions=findings.sessions,
        tool_results=findings.tool_results,
        tool_errors=findings.tool_errors,
        always_on=skills.always_on_size(job.base),
        open_friction=bool(_open(job, findings, aimed_at)),
    )


def diagnose(job: Job) -> Diagnosed:
    surface, settings, aimed_at = job.base, job.settings, _aimed_at(job)
    troubles = _open(job, _findings(job), aimed_at)
    about = " ".join(f"{each.aim.title} {each.examples[0].call}" for each in diagnosis.shown(troubles))
    earlier = job.ledger(library.for_diagnosis, job.run, about)

    def accept(reply: str) -> tuple[list[tuple[Draft, list[Change]]], list[Lesson], list[Trouble]]:
        found, lessons, quoted = diagnosis.read(reply, troubles, surface, settings)
        if barred := {draft.component for draft in found} - set(settings.editable):
            places = ", ".join(surface.places(settings.editable))
            raise Invalid(f"You may not change the harness's {min(barred)}. Use {places}.")
        return [(draft, admission.changes(draft, surface, settings)) for draft in found], lessons, quoted

    answer = editor.ask(job, "diagnose", diagnosis.brief(troubles, surface, earlier, settings), accept)
    found, lessons, quoted = answer.value or ([], [], [])
    if answer.refusal:
        job.notes.append(f"both of the model's replies were refused, so the drafts stand: {answer.refusal}")

    def held(draft: Draft, changes: list[Change]) -> str | None:
        why = admission.why_held(draft, aimed_at, diagnosis.from_a_correction(changes, troubles, quoted))
        return why or admission.why_unproven(draft, troubles)

    return Diagnosed(
        suggestions=[
            _offer(job, f"diag{number}", draft, changes, held(draft, changes))
            for number, (draft, changes) in enumerate(pair for pair in found if pair[1])
        ],
        lessons=[_masked(job, lesson) for lesson in lessons],
        retried=answer.retried,
        fallback=answer.refusal,
        mission=answer.mission,
    )


def _without_remedy(findings: Findings) -> list[str]:
    lacking = [trouble for trouble in findings.troubles if remedies.is_lacking(trouble)]
    notes = [
        f"the sessions show no remedy for this friction, so it has no draft: {trouble.aim.title}"
        for trouble in lacking[:_NOTED]
    ]
    if more := len(lacking) - len(notes):
        notes.append(f"the same goes for {count(more, 'more kind')} of friction{advice.MORE_FRICTION}")
    return notes


def _findings(job: Job) -> Findings:
    return Findings.model_validate_json(job.read("findings"))


def _aimed_at(job: Job) -> set[str]:
    return {each.aim["key"] for each in job.ledger(outcomes.aimed, job.run.project_id) if each.aim}


def _open(job: Job, findings: Findings, aimed_at: Collection[str]) -> list[Trouble]:
    troubles = (trouble for trouble in findings.troubles if trouble.concerns(job.base.host))
    return [trouble for trouble in troubles if trouble.aim.key not in aimed_at and trouble.examples]


def _offer(job: Job, label: str, draft: Draft, changes: list[Change], held: str | None) -> Suggestion:
    job.save(f"{label}.changes", diffs.CHANGES.dump_json(changes))
    return Suggestion(
        label=label,
        title=job.masked(draft.title),
        component=draft.component,
        notes=job.masked(draft.notes),
        aim=draft.aim,
        lesson=_masked(job, draft.lesson) if draft.lesson else None,
        held=held,
    )


def _masked(job: Job, lesson: Lesson) -> Lesson:
    return lesson.model_copy(
        update={name: job.masked(text) for name, text in lesson if isinstance(text, str)}
    )
