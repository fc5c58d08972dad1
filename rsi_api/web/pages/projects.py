"""The list of projects, and one project: its history, its runs and its library."""

from fastapi import APIRouter, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger import library, outcomes
from rsi_api.ledger.tables import Adoption, Lesson, Project, Run
from rsi_api.views import lists, trends
from rsi_api.views.library import entries
from rsi_api.web.rendering import leaf
from rsi_api.web.visits import Key, PageNumber, Poster, Visit, Visitor
from rsi_core.errors import NotFound
from rsi_core.requests import ModeChange, Name
from rsi_core.text import storable
from rsi_core.views import Mode

router = APIRouter()


@router.get("/projects")
def listed(visit: Visitor, search: str = "", after: Name | None = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.projects(session, visit.who.team_id, storable(search.strip()), after)
    return visit.page("projects", projects=found, search=search, after=after)


@router.get("/project")
def history(visit: Visitor, key: Name, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        project = _project(session, visit, key)
        moments, adoptions = trends.moments(session, project), lists.adoptions_of(session, project, before)
    return visit.page("project/history", project=project, moments=moments, adoptions=adoptions, before=before)


@router.get("/project/runs")
def runs(visit: Visitor, key: Name, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        project = _project(session, visit, key)
        found = lists.runs_of(session, project, before)
    return visit.page("project/runs", project=project, runs=found, before=before)


@router.get("/project/library")
def lessons(visit: Visitor, key: Name, page: PageNumber = 1) -> Response:
    with visit.db.transaction() as session:
        project = _project(session, visit, key)
        domains = session.scalars(select(Adoption.domain).filter_by(project_id=project.id).distinct())
        own = [
            entry
            for domain in sorted(domains)
            for entry in entries(session, project.team_id, domain)
            if entry["project"] == project.key
        ]
        loose = (
            select(Lesson)
            .filter_by(adoption_id=None, standing="candidate")
            .join(Run)
            .filter_by(project_id=project.id)
        )
        unadopted = [library.view(lesson) for lesson in session.scalars(loose.order_by(Lesson.id.desc()))]
    return visit.page(
        "project/library", project=project, entries=leaf(own, page, lists.PAGE), unadopted=unadopted
    )


@router.get("/project/mode")
def confirm_mode(visit: Visitor, key: Name) -> Response:
    with visit.db.transaction() as session:
        project = _project(session, visit, key)
    return visit.page("confirm/mode", project=project)


@router.post("/project/mode")
def set_mode(visit: Poster, key: Name, mode: Mode) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        outcomes.set_mode(
            session, visit.who, ModeChange(project=_project(session, visit, key).key, mode=mode)
        )
    return visit.go("project", key=key)


def _project(session: Session, visit: Visit, key: str) -> Project:
    if (found := outcomes.project(session, visit.who.team_id, key)) is None:
        raise NotFound("Your team has no such project.")
    return found
