"""The list of projects, and one project: its history, its runs and its library."""

from fastapi import APIRouter, Response

from rsi_api.ledger.adoption import outcomes
from rsi_api.views import lists, trends
from rsi_api.web.visits import Key, Poster, Visitor
from rsi_core.text import storable
from rsi_core.wire.requests import ModeChange, Name
from rsi_core.wire.views import Mode

router = APIRouter()


@router.get("/projects")
def listed(visit: Visitor, search: str = "", after: Name | None = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.projects(session, visit.who.team_id, storable(search.strip()), after)
    return visit.page("projects", projects=found, search=search, after=after)


@router.get("/project")
def history(visit: Visitor, key: Name, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        moments, adoptions = trends.moments(session, project), lists.adoptions_of(session, project, before)
    return visit.page("project/history", project=project, moments=moments, adoptions=adoptions, before=before)


@router.get("/project/runs")
def runs(visit: Visitor, key: Name, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        found = lists.runs_of(session, project, before)
    return visit.page("project/runs", project=project, runs=found, before=before)


@router.get("/project/library")
def lessons(visit: Visitor, key: Name, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        found = lists.lessons_of(session, project, before)
    return visit.page("project/library", project=project, lessons=found, before=before)


@router.get("/project/mode")
def confirm_mode(visit: Visitor, key: Name) -> Response:
    visit.who.require("maintainer", "Turning auto mode on")
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
    return visit.page("confirm/mode", project=project)


@router.post("/project/mode")
def set_mode(visit: Poster, key: Name, mode: Mode) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        if (project := lists.project(session, visit.who.team_id, key)).mode != mode:
            outcomes.set_mode(session, visit.who, ModeChange(project=project.key, mode=mode))
    return visit.go("project", key=key)
