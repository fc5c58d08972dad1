"""Lists that can grow without end. A page begins at a key, so it costs the same however long its list is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from sqlalchemy import ColumnElement, Select, exists, select
from sqlalchemy.orm import Session, aliased, joinedload, selectinload

from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.adoption import adoptions, outcomes
from rsi_api.ledger.history import library
from rsi_api.ledger.tables import Adoption, Batch, Candidate, Lesson, Outcome, Project, Run
from rsi_api.views.fleet import batches
from rsi_api.views.library import adoption_view
from rsi_api.views.runs import summaries
from rsi_core.errors import NotFound
from rsi_core.runs.registry import kinds_where
from rsi_core.wire import views
from rsi_core.wire.batches import BatchView
from rsi_core.wire.views import AdoptionView, LessonView, Mode, RunSummary

Row = TypeVar("Row")
View = TypeVar("View")
PAGE = 20
_LISTED_KINDS = kinds_where(lambda traits: traits.listed)
LISTED = Run.kind.in_(_LISTED_KINDS)
Filter = views.Outcome | Literal["live", "decided"]
_FILTERS = {
    "live": Run.outcome.is_(None),
    "decided": Run.outcome != "pending",
    "aborted": Run.outcome.in_(("aborted", "aborted_budget", "aborted_timeout")),
}
_WHOLE_ADOPTION = (
    joinedload(Adoption.run).joinedload(Run.project),
    joinedload(Adoption.approval),
    joinedload(Adoption.reverts),
    selectinload(Adoption.revert_records),
    selectinload(Adoption.same_candidate),
    selectinload(Adoption.outcomes),
)


@dataclass(frozen=True)
class Page(Generic[View]):
    rows: list[View]
    # The key that the next page goes on from, if there is one.
    onward: object | None


@dataclass(frozen=True)
class ProjectRow:
    key: str
    mode: Mode
    latest: RunSummary | None


@dataclass(frozen=True)
class LessonRow:
    lesson: LessonView
    run: int
    fake: bool
    # None if no adoption has taken it up.
    entry: str | None


def _page(
    found: Sequence[Row], size: int, view: Callable[[Row], View], key: Callable[[Row], object]
) -> Page[View]:
    return Page([view(row) for row in found[:size]], key(found[size - 1]) if len(found) > size else None)


def runs(
    session: Session,
    team_id: int,
    shown: Filter | None,
    *where: ColumnElement[bool],
    before: int | None = None,
    size: int = PAGE,
) -> Page[RunSummary]:
    query = select(Run).where(Run.team_id == team_id, LISTED, *where).options(joinedload(Run.project))
    query = query.where(_FILTERS.get(shown, Run.outcome == shown)) if shown else query
    query = query.where(Run.number < before) if before else query
    found = session.scalars(query.order_by(Run.number.desc()).limit(size + 1)).all()
    return _page(summaries(session, found), size, lambda run: run, lambda run: int(run["run"]))


def undecided(session: Session, team_id: int, size: int) -> Page[RunSummary]:
    """A run is pending until its adoption is delivered. A run's standalone candidates stay open even then."""
    approved = adoptions.issued(team_id).where(Adoption.run_id == Run.id).exists()
    standalone = exists().where(Candidate.run_id == Run.id, Candidate.standalone)
    return runs(session, team_id, "pending", standalone | ~approved, size=size)


def _visible(caller: Caller, project: str | None) -> Select[Run]:
    """A project's runs include those that the caller started on remotes from within it."""
    query = select(Run).join(Run.project).where(Run.team_id == caller.team_id, LISTED)
    if project is None:
        return query
    return query.where((Project.key == project) | ((Run.origin == project) & (Run.user_name == caller.user)))


def recent_runs(session: Session, caller: Caller, project: str | None, limit: int) -> list[RunSummary]:
    newest = _visible(caller, project).order_by(Run.id.desc()).limit(limit)
    return summaries(session, session.scalars(newest).all())


def latest_run(session: Session, caller: Caller, project: str, prefer: Literal["live", "loop"] | None) -> Run:
    query, run = _visible(caller, project).limit(1), None
    newest = query.order_by(Run.id.desc())
    if prefer == "live":
        run = session.scalar(query.where(Run.state != "done").order_by(Run.in_line, Run.id))
    elif prefer == "loop":
        run = session.scalar(newest.where(Run.kind.in_(kinds_where(lambda traits: traits.candidates))))
    if run := run or session.scalar(newest.where(Run.imported.is_(None))) or session.scalar(newest):
        return run
    raise NotFound('This project has no runs yet. Begin with `rsi evolve`, or with `rsi start "<task>"`.')


def runs_of(session: Session, project: Project, before: int | None) -> Page[RunSummary]:
    """It orders by id, which the project's index holds. Ids are in the same order as numbers."""
    query = select(Run).where(Run.project_id == project.id, LISTED)
    if before:
        edge = select(Run.id).filter_by(team_id=project.team_id, number=before).correlate(None)
        query = query.where(Run.id < edge.scalar_subquery())
    found = session.scalars(query.order_by(Run.id.desc()).limit(PAGE + 1)).all()
    return _page(summaries(session, found), PAGE, lambda run: run, lambda run: int(run["run"]))


def _adoptions(session: Session, query: Select[Adoption]) -> Sequence[Adoption]:
    return session.scalars(query.options(*_WHOLE_ADOPTION)).all()


def recent_adoptions(session: Session, team_id: int, project: str | None, limit: int) -> list[AdoptionView]:
    whole = select(Adoption).where(Adoption.team_id == team_id).order_by(*adoptions.NEWEST_FIRST)
    query = adoptions.of_project(team_id, project) if project else whole
    return [adoption_view(found) for found in session.scalars(query.limit(limit))]


def adoptions_of(session: Session, project: Project, before: int | None) -> Page[AdoptionView]:
    query = select(Adoption).where(Adoption.project_id == project.id)
    query = query.where(Adoption.number < before) if before else query
    found = _adoptions(session, query.order_by(Adoption.id.desc()).limit(PAGE + 1))
    return _page(found, PAGE, adoption_view, lambda adoption: adoption.number)


def undelivered(session: Session, team_id: int) -> Page[AdoptionView]:
    query = adoptions.issued(team_id).where(Adoption.checkout.is_not(None))
    found = _adoptions(session, query.limit(PAGE + 1))
    return _page(found, PAGE, adoption_view, lambda adoption: adoption.number)


def regressed(session: Session, team_id: int) -> list[AdoptionView]:
    suspect = select(Outcome.adoption_id).filter_by(team_id=team_id, effect="regressed")
    query = select(Adoption).where(Adoption.id.in_(suspect)).order_by(Adoption.id.desc())
    return [adoption_view(adoption) for adoption in _adoptions(session, query) if adoption.regressed]


def lessons_of(session: Session, project: Project, before: int | None) -> Page[LessonRow]:
    """It orders by run, since a lesson belongs to a project only through its run."""
    query = select(Lesson, Run.number).join(Run).where(Run.project_id == project.id)
    if before:
        last = select(Lesson.run_id).filter_by(team_id=project.team_id, id=before).correlate(None)
        edge = last.scalar_subquery()
        query = query.where(Run.id <= edge, (Run.id < edge) | (Lesson.id < before))
    query = query.options(joinedload(Lesson.adoption)).order_by(Run.id.desc(), Lesson.id.desc())

    def view(lesson: Lesson, run: int) -> LessonRow:
        entry = lesson.adoption.entry if lesson.adoption else None
        return LessonRow(library.view(lesson), run, lesson.fake, entry)

    found = session.execute(query.limit(PAGE + 1)).all()
    return _page(found, PAGE, lambda row: view(*row), lambda row: row[0].id)


def project(session: Session, team_id: int, key: str) -> Project:
    if (found := outcomes.project(session, team_id, key)) is None:
        raise NotFound("Your team has no such project.")
    return found


def projects(session: Session, team_id: int, search: str, after: str | None) -> Page[ProjectRow]:
    other = aliased(Run)
    newest = select(other.id).where(other.project_id == Project.id, other.kind.in_(_LISTED_KINDS))
    newest_id = newest.order_by(other.id.desc()).limit(1).scalar_subquery()
    query = select(Project, newest_id).where(Project.team_id == team_id)
    query = query.where(Project.key.icontains(search, autoescape=True)) if search else query
    query = query.where(Project.key > after) if after else query
    found = session.execute(query.order_by(Project.key).limit(PAGE + 1)).all()
    latest = session.scalars(select(Run).where(Run.id.in_([row[1] for row in found]))).all()
    shown = {run.id: each for run, each in zip(latest, summaries(session, latest), strict=True)}
    return _page(
        found,
        PAGE,
        lambda row: ProjectRow(row[0].key, row[0].mode, shown.get(row[1])),
        lambda row: row[0].key,
    )


def batches_of(
    session: Session, team_id: int, before: int | None, kinds: Sequence[str] = _LISTED_KINDS
) -> Page[BatchView]:
    query = select(Batch).where(Batch.team_id == team_id, Batch.kind.in_(kinds))
    query = query.where(Batch.number < before) if before else query
    found = session.scalars(query.order_by(Batch.number.desc()).limit(PAGE + 1)).all()
    return _page(found, PAGE, lambda batch: batches.view(session, batch), lambda batch: batch.number)
