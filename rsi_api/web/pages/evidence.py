"""A run's transcripts, missions, diffs and logs."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from rsi_api.ledger.runs import lifecycle
from rsi_api.routes.context import Number
from rsi_api.views import evidence
from rsi_api.views.runs import summary
from rsi_api.web.rendering import paginate
from rsi_api.web.visits import PageNumber, Visitor
from rsi_core.wire.requests import Name

router = APIRouter(prefix="/runs/{number}/evidence")
_CALLS_A_PAGE, _CHARACTERS_A_PAGE, _LABELS_A_PAGE = 40, 200_000, 50


@router.get("")
def index(visit: Visitor, number: Number, page: PageNumber = 1) -> Response:
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        shown, groups = summary(session, run), list(evidence.by_label(session, run).items())
    return visit.page(
        "evidence_index", run=shown, groups=paginate(groups, page, _LABELS_A_PAGE), pruned=run.pruned
    )


@router.get("/{name}")
def item(visit: Visitor, number: Number, name: Name, page: PageNumber = 1, raw: bool = False) -> Response:
    label, _, kind = name.partition(".")
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        shown, names = summary(session, run), evidence.names(session, run)
        is_transcript = kind.endswith("transcript") and name in names and not (raw or run.imported)
        trajectory = evidence.trajectory(session, run, name) if is_transcript else None
        text = "" if is_transcript else evidence.read(session, run, name)
    if raw:
        return PlainTextResponse(text)
    kinds = [other.partition(".")[2] for other in names if other.startswith(f"{label}.")]
    about = {"run": shown, "label": label, "kind": kind, "kinds": kinds}
    if trajectory:
        actions = paginate(trajectory.actions, page, _CALLS_A_PAGE)
        return visit.page("transcript", 200, trajectory=trajectory, actions=actions, **about)
    return visit.page("evidence", 200, text=paginate(text, page, _CHARACTERS_A_PAGE), **about)
