"""A team's fleet: its repositories by health, its changes' pull requests, its schedules, and what has changed."""

from fastapi import APIRouter, Response

from rsi_api.ledger.access import teams
from rsi_api.ledger.control import schedules
from rsi_api.views import lists
from rsi_api.views.fleet import changes, health
from rsi_api.views.fleet.schedules import of_team, view
from rsi_api.web.visits import Key, PageNumber, Poster, Visitor
from rsi_core.wire.requests import BatchNumber
from rsi_core.wire.schedules import ScheduleNumber

router = APIRouter(prefix="/fleet")


@router.get("")
def repositories(visit: Visitor, show: health.Health | None = None, page: PageNumber = 1) -> Response:
    with visit.db.transaction() as session:
        rows, counts = health.page(session, visit.who.team_id, show, page)
    return visit.page("fleet/health", rows=rows, counts=counts, show=show)


@router.get("/pulls")
def pull_requests(visit: Visitor, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.batches_of(session, visit.who.team_id, before, kinds=["apply"])
    return visit.page("fleet/pulls", batches=found, before=before)


@router.get("/changes")
def changed(visit: Visitor, batch: BatchNumber | None = None) -> Response:
    with visit.db.transaction(slow=True) as session:
        recent = changes.repeats(session, visit.who.team_id)
        asked = teams.batch(session, visit.who.team_id, batch) if batch else next(iter(recent), None)
        earlier = changes.last_before(session, asked) if asked else None
        found = changes.since(session, asked, earlier) if asked and earlier else None
    return visit.page("fleet/changes", recent=recent, batch=asked, changes=found)


@router.get("/schedules")
def listed(visit: Visitor) -> Response:
    with visit.db.transaction() as session:
        found = of_team(session, visit.who.team_id)
    return visit.page("fleet/schedules", schedules=found, local=visit.request.app.state.config.local)


@router.post("/schedules/{number}/pause")
def pause(visit: Poster, number: ScheduleNumber) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        schedules.pause(session, visit.who, number)
    return visit.go("fleet/schedules")


@router.get("/schedules/{number}/resume")
def confirm_resume(visit: Visitor, number: ScheduleNumber) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        found = view(session, schedules.own(session, visit.who, number))
    return visit.page("confirm/schedule", schedule=found)


@router.post("/schedules/{number}/resume")
def resume(visit: Poster, number: ScheduleNumber) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        schedules.resume(session, visit.who, number)
    return visit.go("fleet/schedules")
