"""What needs someone's attention."""

from fastapi import APIRouter, Response

from rsi_api.ledger.access import teams
from rsi_api.views import lists
from rsi_api.web.visits import Visitor

router = APIRouter()
_SHOWN = 8


@router.get("/")
def inbox(visit: Visitor) -> Response:
    who = visit.who
    with visit.db.transaction() as session:
        values = {
            "pending": lists.undecided(session, who.team_id, _SHOWN),
            "undelivered": lists.undelivered(session, who.team_id),
            "live": lists.runs(session, who.team_id, "live", size=_SHOWN),
            "recent": lists.runs(session, who.team_id, "decided", size=5),
            "regressed": lists.regressed(session, who.team_id),
            "second_person": teams.named(session, visit.team).second_person,
        }
    return visit.page("inbox", 200, **values)
