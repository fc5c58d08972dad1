"""The cluster. An admin sees and steers all of it; anyone else sees their own team's share."""

from collections.abc import Iterable
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, BeforeValidator, Field

from rsi_api.ledger.access import teams
from rsi_api.ledger.control import pauses
from rsi_api.routes.admin import oversight, queues
from rsi_api.views.cluster import audit_views, team_view, teams_page
from rsi_api.views.control import workers
from rsi_api.views.control.queues import hold_groups, queues_view
from rsi_api.views.lists import PAGE, Page
from rsi_api.web.forms import Form, read
from rsi_api.web.visits import Key, Poster, Visit, Visitor
from rsi_core.errors import Conflict
from rsi_core.wire.administration import HoldGroup, Scope, Stopping, WorkerName
from rsi_core.wire.requests import Name

router = APIRouter(prefix="/cluster")
Action = Literal["pause", "drain", "stop", "resume"]


class _Shown(BaseModel):
    """The ids of the holds that a form's page named. The form lifts no other."""

    holds: Annotated[list[Annotated[int, Field(ge=1, lt=2**63)]], BeforeValidator(str.split)] = []


async def _position(
    teams_after: Annotated[Name | None, Query()] = None, workers_after: Annotated[Name | None, Query()] = None
) -> dict[str, str]:
    return {"teams_after": teams_after or "", "workers_after": workers_after or ""}


# Which teams and workers are listed. Every action leads back there.
Position = Annotated[dict[str, str], Depends(_position)]


@router.get("")
def cluster(visit: Visitor, at: Position) -> Response:
    with visit.db.transaction() as session:
        if visit.who.has("admin"):
            view = queues_view(session, Scope())
            values = {
                "held": view["hold_groups"],
                "teams": teams_page(session, at["teams_after"]),
                "workers": workers.page(session, at["workers_after"]),
                "headcount": workers.headcount(session),
                "cap": oversight.cap(visit.db),
                "audit": audit_views(session, 6, None),
            }
        else:
            view = queues_view(session, Scope(team=visit.team))
            team = team_view(session, teams.named(session, visit.team))
            values = {"held": _own(view["hold_groups"], visit.who.user), "teams": Page([team], None)}
    return visit.page("cluster", 200, queues=view, at=at, **values)


def _own(holds: Iterable[HoldGroup], user: str) -> list[HoldGroup]:
    """A hold across all teams could name someone from another team, and it counts other teams' work."""
    return [
        hold if hold["team"] else hold | {"killed_steps": 0, "aborted_runs": 0}
        for hold in holds
        if hold["team"] or hold["user"] in (None, user)
    ]


@router.get("/audit")
def audit(visit: Visitor, before: Key = None) -> Response:
    visit.who.require("admin")
    found = oversight.audit_log(visit.db, PAGE + 1, before)["entries"]
    onward = found[PAGE - 1]["id"] if len(found) > PAGE else None
    return visit.page("audit", entries=Page(found[:PAGE], onward), before=before)


def _asked(visit: Visit, at: Position) -> dict[str, str]:
    return {name: value for name, value in visit.request.query_params.items() if name not in at}


@router.get("/queues/{action}")
def confirm(visit: Visitor, action: Action, at: Position) -> Response:
    visit.who.require("admin")
    scope = read(Scope, _asked(visit, at))
    with visit.db.transaction() as session:
        view = queues_view(session, scope)
        lifts = hold_groups(pauses.of_scope(session, scope, exact=action != "resume"))
    if action != "resume":
        lifts = [hold for hold in lifts if (action, hold["mode"]) == ("drain", "paused")]
    return visit.page("confirm/queues", action=action, scope=scope, queues=view, lifts=lifts, at=at)


@router.post("/queues/{action}")
def steer(visit: Poster, form: Form, action: Action, at: Position) -> Response:
    visit.who.require("admin")
    shown, scope = read(_Shown, form).holds, {name: form[name] for name in form.keys() - {"holds"}}
    if action == "stop":
        queues.stop(visit.db, visit.who, read(Stopping, scope))
    elif action == "pause":
        queues.pause(visit.db, visit.who, read(Scope, scope))
    else:
        with visit.db.transaction() as session:
            if action == "resume":
                pauses.lift_shown(session, visit.who, shown)
            elif any(pause.id not in shown for pause in pauses.drain(session, visit.who, read(Scope, scope))):
                raise Conflict("Nothing was done: this work has been paused since you opened the page.")
    return visit.go("cluster", **at)


@router.get("/workers/drain")
def confirm_worker(visit: Visitor, at: Position) -> Response:
    visit.who.require("admin")
    name = read(WorkerName, _asked(visit, at)).name
    with visit.db.transaction() as session:
        processes = workers.worker_views(session, [name])
        unserved = workers.served_only_by(session, name)
    return visit.page("confirm/worker", name=name, processes=processes, unserved=unserved, at=at)


@router.post("/workers/{action}")
def steer_worker(visit: Poster, form: Form, action: Literal["drain", "resume"], at: Position) -> Response:
    visit.who.require("admin")
    act = queues.drain_worker if action == "drain" else queues.resume_worker
    act(visit.db, visit.who, read(WorkerName, form))
    return visit.go("cluster", **at)
