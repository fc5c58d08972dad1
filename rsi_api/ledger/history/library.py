"""The lessons of a team, and what raises or lowers their standing."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Select, and_, exists, select, update
from sqlalchemy.orm import Session, selectinload

from rsi_api.ledger.tables import Adoption, Lesson, Run, Step
from rsi_core.evidence.lessons import MAX_ACTIVE, best_matches
from rsi_core.missions.lesson import Lesson as Written
from rsi_core.text import storable
from rsi_core.wire.views import LessonView, Standing

WON_A_TRIAL = "its adoption won a trial"
_REVERTED = "its adoption was reverted"
_ACTIVE = Lesson.standing != "retired"


def write(session: Session, run: Run, lessons: Iterable[Written], adoption: Adoption | None = None) -> None:
    """A new lesson has the standing `candidate`."""
    for lesson in lessons:
        texts = {name: storable(text) for name, text in lesson if isinstance(text, str)}
        row = Lesson(team_id=run.team_id, run_id=run.id, domain=run.domain, fake=run.fake, **texts)
        row.confidence, row.adoption = lesson.confidence, adoption
        row.standing, row.basis = "candidate", "nothing has borne it out yet"
        if adoption and adoption.reverted_by:
            row.standing, row.basis = "retired", _REVERTED
        session.add(row)
    cap(session, run.team_id, run.domain, run.fake)


def cap(session: Session, team_id: int, domain: str, fake: bool) -> None:
    """Imported lessons that were not earned here retire first, then the least confident, then the oldest."""
    active = select(Lesson.id).filter_by(team_id=team_id, domain=domain, fake=fake).where(_ACTIVE)
    active = active.order_by(Lesson.imported.is_not(None) & (Lesson.standing != "earned"))
    surplus = active.order_by(Lesson.confidence.desc(), Lesson.created_at.desc(), Lesson.id.desc())
    retire = update(Lesson).where(Lesson.id.in_(surplus.offset(MAX_ACTIVE)))
    session.execute(retire.values(standing="retired", basis=f"its domain has {MAX_ACTIVE} stronger lessons"))


def tie_to(session: Session, adoption: Adoption) -> None:
    """A diagnosis's lessons stand or fall with the first of its candidates to be adopted."""
    loose = update(Lesson).filter_by(run_id=adoption.run_id, adoption_id=None)
    session.execute(loose.values(adoption_id=adoption.id))


def earn(session: Session, adoption: Adoption, basis: str, standing: Standing = "earned") -> None:
    unproven = Lesson.standing.in_(("candidate", "unverified"))
    lessons = update(Lesson).where(Lesson.adoption_id == adoption.id, unproven)
    session.execute(lessons.values(standing=standing, basis=basis))


def retire(session: Session, reverted: list[int] | Select[int | None]) -> None:
    lessons = update(Lesson).where(Lesson.adoption_id.in_(reverted))
    session.execute(lessons.values(standing="retired", basis=_REVERTED))


def view(lesson: Lesson) -> LessonView:
    adoption = lesson.adoption
    return LessonView(
        cue=lesson.cue,
        text=lesson.text,
        evidence=lesson.evidence,
        confidence=lesson.confidence,
        standing=lesson.standing,
        basis=lesson.basis,
        domain=lesson.domain,
        adoption=str(adoption.number) if adoption else None,
        adopted=(adoption or lesson).created_at.isoformat(timespec="seconds"),
        imported=lesson.imported is not None,
    )


def for_mission(session: Session, run: Run) -> list[LessonView]:
    """The domain's earned lessons that best match the run's task."""
    return _matching(session, run, run.submission.task, ("earned", "unverified"))


def for_diagnosis(session: Session, run: Run, friction: str) -> list[LessonView]:
    """Retired lessons too: what was reverted is worth knowing."""
    return _matching(session, run, friction, ("earned", "unverified", "candidate", "retired"))


def _is_isolated() -> ColumnElement[bool]:
    """A stranger chooses its repository's name, and so its domain. It shares lessons only where a user named one."""
    pinned = (Step.run_id == Run.id) & (Step.name == "snapshot")
    stranger = exists().where(pinned, Step.recorded.contains({"stranger": True}))
    return and_(stranger, Run.submitted["domain"].astext.is_(None))


def _matching(session: Session, run: Run, text: str, standings: tuple[Standing, ...]) -> list[LessonView]:
    """Fake lessons stay with fake runs."""
    query = select(Lesson).filter_by(team_id=run.team_id, domain=run.domain, fake=run.fake)
    query = query.where(Lesson.standing.in_(standings), _ACTIVE | (Lesson.basis == _REVERTED))
    query = query.join(Run, Run.id == Lesson.run_id)
    own = Run.project_id == run.project_id
    apart = session.scalar(select(_is_isolated()).select_from(Run).where(Run.id == run.id))
    query = query.where(own if apart else own | ~_is_isolated())
    query = query.options(selectinload(Lesson.adoption)).order_by(Lesson.created_at.desc(), Lesson.id.desc())
    return best_matches(text, [view(lesson) for lesson in session.scalars(query)])
