"""The list of batches, and one batch."""

from operator import itemgetter
from typing import Literal

from fastapi import APIRouter, Response

from rsi_api.routes import batches
from rsi_api.views import lists
from rsi_api.web.rendering import paginate
from rsi_api.web.visits import Key, PageNumber, Poster, Visitor
from rsi_core.wire.requests import BatchNumber

router = APIRouter(prefix="/batches")
Column = Literal["repo", "result", "outcome", "tool_errors", "turns", "always_on", "usd"]
_ROWS_A_PAGE = 50


@router.get("")
def listed(visit: Visitor, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.batches_of(session, visit.who.team_id, before)
    return visit.page("batches", batches=found, before=before)


@router.get("/{number}")
def one(
    visit: Visitor,
    number: BatchNumber,
    search: str = "",
    result: str = "",
    sort: Column = "repo",
    order: Literal["ascending", "descending"] = "ascending",
    page: PageNumber = 1,
) -> Response:
    report = batches.full_report(visit.db, visit.who, number)
    rows = [
        dict(row)
        for row in report["repositories"]
        if search.strip().casefold() in row["repo"].casefold() and result in ("", row["result"])
    ]
    # What was not measured comes last in either order.
    ranked = sorted(
        (row for row in rows if row[sort] is not None), key=itemgetter(sort), reverse=order == "descending"
    )
    ranked += [row for row in rows if row[sort] is None]
    asked = {"search": search, "result": result, "sort": sort, "order": order}
    return visit.page("batch", 200, batch=report, rows=paginate(ranked, page, _ROWS_A_PAGE), **asked)


@router.get("/{number}/stop")
def confirm_stop(visit: Visitor, number: BatchNumber) -> Response:
    visit.who.require("member")
    return visit.page("confirm/batch", batch=batches.status(visit.db, visit.who, number))


@router.post("/{number}/stop")
def stop(visit: Poster, number: BatchNumber) -> Response:
    visit.who.require("member")
    batches.stop(visit.db, visit.who, number)
    return visit.go(f"batches/b{number}", said="stopped")
