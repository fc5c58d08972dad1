"""The cluster. An admin sees and steers all of it; anyone else sees their own team's share."""

from typing import Literal

from fastapi import APIRouter, Response

from rsi_api.ledger.access import teams
from rsi_api.routes.admin import access, oversight, queues
from rsi_api.views.cluster import queues_view, team_view
from rsi_api.views.lists import PAGE, Page
from rsi_api.web.visits import Form, Key, Poster, Visitor, read
from rsi_core.wire.administration import Scope, Stopping, WorkerName

router = APIRouter(prefix="/cluster")
Action = Literal["pause", "drain", "stop", "resume"]


@router.get("")
def cluster(visit: Visitor) -> Response:
    db = visit.db
    if visit.who.has("admin"):
        return visit.page(
            "cluster",
            queues=queues.list_queues(db, Scope()),
            teams=access.list_teams(db)["teams"],
            workers=queues.list_workers(db)["workers"],
            cap=oversight.cap(db),
            audit=oversight.audit_log(db, limit=6)["entries"],
        )
    with db.transaction() as session:
        own, team = (
            queues_view(session, Scope(team=visit.team)),
            team_view(session, teams.named(session, visit.team)),
        )
    # A pause or drain of one user across all teams could name someone from another team.
    own["holds"] = [hold for hold in own["holds"] if hold["team"] or hold["user"] in (None, visit.who.user)]
    return visit.page("cluster", queues=own, teams=[team])


@router.get("/audit")
def audit(visit: Visitor, before: Key = None) -> Response:
    visit.who.require("admin")
    found = oversight.audit_log(visit.db, PAGE + 1, before)["entries"]
    onward = found[PAGE - 1]["id"] if len(found) > PAGE else None
    return visit.page("audit", entries=Page(found[:PAGE], onward), before=before)


@router.get("/queues/{action}")
def confirm(visit: Visitor, action: Action) -> Response:
    visit.who.require("admin")
    scope = read(Scope, dict(visit.request.query_params))
    return visit.page(
        "confirm/queues", action=action, scope=scope, queues=queues.list_queues(visit.db, scope)
    )


@router.post("/queues/{action}")
def steer(visit: Poster, form: Form, action: Action) -> Response:
    visit.who.require("admin")
    if action == "stop":
        queues.stop(visit.db, visit.who, read(Stopping, form))
    else:
        act = {"pause": queues.pause, "drain": queues.drain, "resume": queues.resume}[action]
        act(visit.db, visit.who, read(Scope, form))
    return visit.go("cluster", said=action)


@router.get("/workers/drain")
def confirm_worker(visit: Visitor) -> Response:
    visit.who.require("admin")
    return visit.page("confirm/worker", name=read(WorkerName, dict(visit.request.query_params)).name)


@router.post("/workers/{action}")
def steer_worker(visit: Poster, form: Form, action: Literal["drain", "resume"]) -> Response:
    visit.who.require("admin")
    act = queues.drain_worker if action == "drain" else queues.resume_worker
    act(visit.db, visit.who, read(WorkerName, form))
    return visit.go("cluster")
