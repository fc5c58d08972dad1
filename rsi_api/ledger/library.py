"""The lessons of a team."""

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from rsi_api.ledger import adoptions
from rsi_api.ledger.tables import Adoption, Lesson, Run, Step
from rsi_core.lessons import best_matches
from rsi_core.steps import Reflected
from rsi_core.text import storable
from rsi_core.views import LessonView


def learn(session: Session, run: Run, step: Step, lesson: Reflected) -> None:
    assert step.spec.adoption is not None
    session.add(
        Lesson(
            team_id=run.team_id,
            adoption_id=adoptions.get(session, run.team_id, step.spec.adoption).id,
            cue=storable(lesson.cue),
            text=storable(lesson.text),
            evidence=storable(lesson.evidence),
            confidence=lesson.confidence,
        )
    )


def view(lesson: Lesson) -> LessonView:
    return LessonView(
        cue=lesson.cue,
        text=lesson.text,
        evidence=lesson.evidence,
        confidence=lesson.confidence,
        adoption=str(lesson.adoption.number),
        adopted=lesson.adoption.created_at.isoformat(timespec="seconds"),
    )


def for_mission(session: Session, run: Run) -> list[LessonView]:
    """The domain's lessons that best match the run's task. Fake lessons stay with fake runs."""
    query = (
        select(Lesson)
        .join(Lesson.adoption)
        .join(Adoption.run)
        .where(Lesson.team_id == run.team_id, Adoption.domain == run.domain, Run.fake == run.fake)
        .options(contains_eager(Lesson.adoption).selectinload(Adoption.undoings))
        .order_by(Lesson.id.desc())
    )
    standing = [view(lesson) for lesson in session.scalars(query) if lesson.adoption.in_effect]
    return best_matches(run.submission.task, standing)
