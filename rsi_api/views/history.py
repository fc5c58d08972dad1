"""A project's ledger as an export holds it: what is finished, without secrets or any machine's paths."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload, undefer

from rsi_api.ledger.adoption import outcomes
from rsi_api.ledger.history.importing import FROM_EXPORT
from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Adoption, Lesson, Run
from rsi_api.views import evidence
from rsi_api.views.steps import probe_views
from rsi_core.errors import TooLarge
from rsi_core.harness.diffs import CHANGES
from rsi_core.harness.guards import secrets
from rsi_core.harness.surface import Change, File
from rsi_core.history.records import (
    SHORT_CHARS,
    History,
    PastAdoption,
    PastLesson,
    PastProbe,
    PastRun,
    checking,
    too_large,
)
from rsi_core.limits import MAX_HISTORY_BYTES, MAX_TASK_CHARS
from rsi_core.missions.lesson import LESSON_CHARS
from rsi_core.runs.registry import kinds_where
from rsi_core.runs.steps import TaskStep
from rsi_core.text.masking import MASK, mask

_DECIDED = ("probed", "adopted", "unchanged", "declined")


def of_project(session: Session, team_id: int, key: str, with_evidence: bool) -> History:
    if (project := outcomes.project(session, team_id, key)) is None:
        return History()
    query = select(Adoption).filter_by(project_id=project.id).order_by(Adoption.id)
    loaded = (undefer(Adoption.changes), selectinload(Adoption.approval), selectinload(Adoption.outcomes))
    adoptions = [row for row in session.scalars(query.options(*loaded)) if row.finished]
    exported = Run.kind.in_(kinds_where(lambda traits: traits.history)) | Run.imported.is_not(None)
    ended = select(Run).where(Run.project_id == project.id, Run.state == "done", exported)
    runs = {run.id: run for run in session.scalars(ended.order_by(Run.id))}
    tied, loose = defaultdict[int, list[PastLesson]](list), defaultdict[UUID, list[PastLesson]](list)
    with checking("What would be exported"):
        lessons = (
            select(Lesson)
            .join(Run)
            .where(Run.project_id == project.id)
            .order_by(Lesson.created_at, Lesson.uid)
        )
        for lesson in session.scalars(lessons):
            if lesson.adoption_id:
                tied[lesson.adoption_id].append(_lesson(lesson))
            elif lesson.run_id in runs:
                loose[runs[lesson.run_id].uid].append(_lesson(lesson))

        adopted, past, size = {runs[row.run_id].uid for row in adoptions}, dict[UUID, PastRun](), 0
        for run in runs.values():
            # A run comes before its imported copy, which is skipped.
            if run.uid in past:
                continue
            texts = dict(_evidence(session, run)) if with_evidence and run.outcome in _DECIDED else {}
            if (size := size + sum(map(len, texts.values()))) > MAX_HISTORY_BYTES:
                raise TooLarge(f"{too_large('The evidence')} Leave out --evidence, or lower keepRuns.")
            if texts or run.uid in adopted or run.uid in loose:
                past[run.uid] = _run(session, run, run.uid in adopted, loose[run.uid], texts)
        return History(
            runs=list(past.values()), adoptions=[_adoption(row, tied[row.id]) for row in adoptions]
        )


def _run(
    session: Session, run: Run, adopted: bool, lessons: list[PastLesson], texts: dict[str, str]
) -> PastRun:
    exported: dict[str, Any] = run.imported or {
        "kind": run.kind,
        "user": run.user_name[:SHORT_CHARS],
        "usd": float(run.usd),
        "probes": probe_views(steps.results(steps.of(session, run))),
    }
    probes = [{field: probe[field] for field in PastProbe.model_fields} for probe in exported["probes"]]
    return PastRun(
        **(exported | {"probes": probes}),
        id=run.uid,
        created=run.created_at,
        task=mask(run.submitted["task"])[:MAX_TASK_CHARS],
        domain=run.domain,
        host=run.host,
        fake=run.fake,
        # Of a reflection whose candidates are still open, only the lessons are exported.
        outcome="adopted" if adopted else run.outcome if run.outcome in _DECIDED else "unchanged",
        selected=run.selected,
        seconds=round(run.seconds, 1),
        lessons=lessons,
        evidence=texts,
    )


def _evidence(session: Session, run: Run) -> Iterator[tuple[str, str]]:
    """A transcript stands for the host's raw events. Rollouts are left out, since no editor may see a suite's tasks."""
    rollouts = {step.spec.label for step in steps.of(session, run) if issubclass(step.traits.input, TaskStep)}
    for name in evidence.names(session, run):
        if not name.endswith("events") and name.partition(".")[0] not in rollouts:
            yield name, mask(evidence.read(session, run, name))


def _adoption(row: Adoption, lessons: list[PastLesson]) -> PastAdoption:
    exported: dict[str, Any] = row.imported or {
        "user": row.approval.user_name[:SHORT_CHARS],
        "auto": row.approval.auto,
        "branch": row.branch,
    }
    # A laptop's clock dates a session, and may be wrong.
    past = (outcome for outcome in row.outcomes if outcome.started <= datetime.now(UTC))
    judged = sorted(past, key=lambda outcome: (outcome.started, outcome.session))
    return PastAdoption(
        **exported,
        id=row.uid,
        run=row.run.uid,
        created=row.created_at,
        domain=row.domain,
        slug=row.slug,
        label=row.label,
        reverts=row.reverts.uid if row.reverts else None,
        live=row.state == "live",
        pr={"number": pushed.pr_number, "state": pushed.pr_state}
        if (pushed := row.pushed) and pushed.pr_number
        else None,
        aim=row.aim,
        outcomes=[
            {"session": each.session, "started": each.started, "effect": each.effect} for each in judged
        ],
        lessons=lessons,
        changes=[
            Change(path=each.path, real=each.path, before=_masked(each.before), after=_masked(each.after))
            for each in CHANGES.validate_json(row.changes)
        ],
    )


def _masked(file: File | None) -> File | None:
    """Mask only what the guards would have refused. What an adoption added stays, since a revert must find it."""
    if file is None:
        return None
    text = file.data.decode(errors="surrogateescape")
    for secret in sorted({finding.evidence for finding in secrets.scan(text)}, key=lambda s: (-len(s), s)):
        text = text.replace(secret, MASK)
    return File(data=text.encode(errors="surrogateescape"), executable=file.executable)


def _lesson(row: Lesson) -> PastLesson:
    """A lesson that was imported, and neither earned nor retired here, keeps the standing that it came with."""
    own = {"standing": row.standing, "basis": row.basis}
    return PastLesson(
        **(row.imported if row.imported and row.basis.startswith(FROM_EXPORT) else own),
        **{name: mask(getattr(row, name))[:size] for name, size in LESSON_CHARS.items()},
        id=row.uid,
        created=row.created_at,
        confidence=row.confidence,
    )
