"""A run's transcripts, missions, diffs and logs."""

import re
from collections.abc import Sequence

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.ledger.tables import Run, Step
from rsi_api.routes.context import Number
from rsi_api.views import evidence
from rsi_api.views.runs import summary
from rsi_api.web.rendering import leaf
from rsi_api.web.visits import PageNumber, Visitor
from rsi_core.runs.steps import LoopStep
from rsi_core.wire.requests import Name
from rsi_core.wire.views import LEVERS, PROBE_ROLES

router = APIRouter(prefix="/runs/{number}/evidence")
_CALLS_A_PAGE, _CHARACTERS_A_PAGE, _LABELS_A_PAGE = 40, 200_000, 50
_LAST = (len(PROBE_ROLES), 0)


@router.get("")
def index(visit: Visitor, number: Number, page: PageNumber = 1) -> Response:
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        shown, names = summary(run), evidence.names(session, run)
        places = _places(run, steps.of(session, run))
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: (places.get(name.partition(".")[0], _LAST), _padded(name))):
        label, _, kind = name.partition(".")
        groups.setdefault(label, []).append(kind)
    return visit.page(
        "evidence_index",
        run=shown,
        groups=leaf(list(groups.items()), page, _LABELS_A_PAGE),
        pruned=run.pruned,
    )


def _places(run: Run, rows: Sequence[Step]) -> dict[str, tuple[int, int]]:
    """Where each label's evidence stands in the order of the run's stages."""
    specs = (step.spec for step in rows)
    known = [dict(spec) for spec in specs if isinstance(spec, LoopStep)]
    return {"untouched": (-1, 0)} | {
        each["label"]: (PROBE_ROLES.index(each["role"]), (None, *LEVERS).index(each["lever"]))
        for each in (run.imported["probes"] if run.imported else known)
        if each["role"]
    }


def _padded(name: str) -> str:
    """So that pair2 comes before pair10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(6), name)


@router.get("/{name}")
def item(visit: Visitor, number: Number, name: Name, page: PageNumber = 1, raw: bool = False) -> Response:
    label, _, kind = name.partition(".")
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        shown, names = summary(run), evidence.names(session, run)
        is_transcript = kind.endswith("transcript") and name in names and not (raw or run.imported)
        trajectory = evidence.trajectory(session, run, name) if is_transcript else None
        text = "" if is_transcript else evidence.read(session, run, name)
    if raw:
        return PlainTextResponse(text)
    kinds = [other.partition(".")[2] for other in names if other.startswith(f"{label}.")]
    about = {"run": shown, "label": label, "kind": kind, "kinds": kinds}
    if trajectory:
        actions = leaf(trajectory.actions, page, _CALLS_A_PAGE)
        return visit.page("transcript", 200, trajectory=trajectory, actions=actions, **about)
    return visit.page("evidence", 200, text=leaf(text, page, _CHARACTERS_A_PAGE), **about)
