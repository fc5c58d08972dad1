"""The lessons of a team, and what raises or lowers their standing."""

from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import ColumnElement, Select, and_, exists, select, update
from sqlalchemy.orm import Session, selectinload

from rsi_api.ledger.tables import Adoption, Lesson, Run, Step
from rsi_core.evidence.lessons import MAX_ACTIVE, best_matches
from rsi_core.missions.lesson import Lesson as Written
from rsi_core.text import storable
from rsi_core.wire.views import LessonView, Standing

WON_A_TRIAL = "its adoption won a trial"
_UNPROVED = "nothing has borne it out yet"
_REVERTED = "its adoption was reverted"
_CLOSED = "its pull request was closed"
_TRUSTED: tuple[Standing, ...] = ("earned", "unverified")
_ACTIVE = Lesson.standing != "retired"


def write(session: Session, run: Run, lessons: Iterable[Written], adoption: Adoption | None = None) -> None:
    """A new lesson has the standing `candidate`."""
    for lesson in lessons:
        texts = {name: storable(text) for name, text in lesson if isinstance(text, str)}
        row = Lesson(team_id=run.team_id, run_id=run.id, domain=run.domain, fake=run.fake, **texts)
        row.confidence, row.adoption = lesson.confidence, adoption
        row.standing, row.basis = "candidate", _UNPROVED
        if adoption and (adoption.reverted_by or adoption.rejected):
            row.standing, row.basis = "retired", _CLOSED if adoption.rejected else _REVERTED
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


def retire_closed(session: Session, adoption: Adoption) -> None:
    lessons = update(Lesson).where(Lesson.adoption_id == adoption.id, _ACTIVE)
    session.execute(lessons.values(standing="retired", basis=_CLOSED))


def revive(session: Session, run: Run, adoption: Adoption) -> bool:
    """For an adoption that stands after all. Returns whether it had lessons that were retired with it."""
    lessons = update(Lesson).where(Lesson.adoption_id == adoption.id, Lesson.basis.in_((_CLOSED, _REVERTED)))
    if revived := session.scalars(
        lessons.values(standing="candidate", basis=_UNPROVED).returning(Lesson.id)
    ).all():
        cap(session, run.team_id, run.domain, run.fake)
    return bool(revived)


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
    return best_matches(run.submission.task, list(map(view, _available(session, run, _TRUSTED))))


def for_search(
    session: Session, run: Run, text: str, is_held_out: Callable[[Sequence[str]], bool]
) -> list[LessonView]:
    """As for a mission, without the lessons that came from a held-out task.

    `is_held_out` gets what tells where a lesson came from: its cue, its run's task, and the ids of the tasks that the
    editors of a search were shown.
    """
    lessons = _available(session, run, _TRUSTED)
    runs = {lesson.run_id for lesson in lessons}
    asked = select(Run.id, Run.submitted["task"].astext).where(Run.id.in_(runs))
    origins = {run_id: [task] for run_id, task in session.execute(asked)}
    shown = select(Step.run_id, Step.recorded["tasks"]).where(Step.run_id.in_(runs), Step.kind == "amend")
    for run_id, tasks in session.execute(shown):
        origins[run_id] += tasks or []
    apart = [each for each in lessons if not is_held_out([each.cue, *origins[each.run_id]])]
    return best_matches(text, list(map(view, apart)))


def for_diagnosis(session: Session, run: Run, friction: str) -> list[LessonView]:
    """Retired lessons too: what was reverted or turned down is worth knowing."""
    lessons = _available(session, run, (*_TRUSTED, "candidate", "retired"))
    return best_matches(friction, list(map(view, lessons)))


def _is_isolated() -> ColumnElement[bool]:
    """A stranger chooses its repository's name, and so its domain. It shares lessons only where a user named one."""
    pinned = (Step.run_id == Run.id) & (Step.name == "snapshot")
    stranger = exists().where(pinned, Step.recorded.contains({"stranger": True}))
    return and_(stranger, Run.submitted["domain"].astext.is_(None))


def _available(session: Session, run: Run, standings: tuple[Standing, ...]) -> Sequence[Lesson]:
    """The newest first. Fake lessons stay with fake runs."""
    query = select(Lesson).filter_by(team_id=run.team_id, domain=run.domain, fake=run.fake)
    query = query.where(Lesson.standing.in_(standings), _ACTIVE | Lesson.basis.in_((_CLOSED, _REVERTED)))
    query = query.join(Run, Run.id == Lesson.run_id)
    own = Run.project_id == run.project_id
    apart = session.scalar(select(_is_isolated()).select_from(Run).where(Run.id == run.id))
    query = query.where(own if apart else own | ~_is_isolated())
    query = query.options(selectinload(Lesson.adoption)).order_by(Lesson.created_at.desc(), Lesson.id.desc())
    return session.scalars(query).all()
