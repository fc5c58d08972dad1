"""The list of batches, and one batch."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from rsi_api.ledger.access import teams
from rsi_api.ledger.runs import lifecycle
from rsi_api.routes import batches
from rsi_api.views import lists
from rsi_api.views.fleet import changes, rows, widespread
from rsi_api.views.fleet.batches import view
from rsi_api.web.visits import Key, PageNumber, Poster, Visitor
from rsi_core.batches.wording import can_stop
from rsi_core.wire.requests import BatchNumber

router = APIRouter(prefix="/batches")


@router.get("")
def listed(visit: Visitor, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.batches_of(session, visit.who.team_id, before)
    return visit.page("batches", batches=found, before=before)


@router.get("/{number}")
def one(
    visit: Visitor, number: BatchNumber, asked: Annotated[rows.Asked, Depends()], page: PageNumber = 1
) -> Response:
    with visit.db.transaction() as session:
        batch = teams.batch(session, visit.who.team_id, number)
        shown, results = rows.page(session, batch, asked, page)
        found = {"batch": view(session, batch), "widespread": widespread.of(session, batch)}
        earlier = changes.last_before(session, batch)
    return visit.page("batch", 200, rows=shown, results=results, asked=asked, earlier=earlier, **found)


@router.get("/{number}/stop")
def confirm_stop(visit: Visitor, number: BatchNumber) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        batch = view(session, lifecycle.own_batch(session, visit.who, number))
    return visit.page("confirm/batch", batch=batch) if can_stop(batch) else visit.go(f"batches/b{number}")


@router.post("/{number}/stop")
def stop(visit: Poster, number: BatchNumber) -> Response:
    visit.who.require("member")
    batches.stop(visit.db, visit.who, number)
    return visit.go(f"batches/b{number}")
