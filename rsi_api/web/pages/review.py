"""The gate. Looking changes nothing, and an approval is given only if a worker's review finds what was shown."""

import time
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Json

from rsi_api.ledger.adoption import checkouts, gate, withdrawals
from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.routes.context import Number
from rsi_api.views.decisions import decision
from rsi_api.views.gate import gate_step
from rsi_api.views.runs import view
from rsi_api.web.forms import Form, read
from rsi_api.web.visits import Key, Poster, Visit, Visitor
from rsi_core.errors import Conflict, Forbidden, Refused
from rsi_core.pruning import places
from rsi_core.runs.steps import AdoptionStep
from rsi_core.wire.requests import Approval, Name, Place, ReviewRequest, Withdrawal
from rsi_core.wire.views import FileHashes, GateStep

router = APIRouter(prefix="/runs/{number}/review")
_WAIT_SECONDS, _POLL_SECONDS = 3, 0.15


class _Shown(BaseModel):
    files: Json[list[FileHashes]]
    warnings: Json[list[str]]
    # The cut parts that stay, each as PATH:LINE.
    keep: Json[list[str]] = []
    # The review that this approval has opened already.
    step: Name | None = None
    pr: bool = False


def _places(named: Sequence[str]) -> list[Place]:
    return [Place.model_validate(each) for each in places.fields(places.parse(named))]


@router.get("")
def review(
    visit: Visitor,
    number: Number,
    label: Name | None = None,
    revert: Key = None,
    adoption: Key = None,
    keep: Annotated[list[str] | None, Query()] = None,
    chosen: bool = False,
) -> Response:
    """`chosen` tells a choice of no part from no choice."""
    kept = _places(keep or []) if keep or chosen else None
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        found, shown = decision(session, visit.who, run, label, revert, adoption, kept), view(session, run)
    return visit.page("review", run=shown, decision=found, revert=found.revert, imported=bool(run.imported))


@router.post("")
def approve(
    visit: Poster, form: Form, number: Number, label: Name | None = None, revert: Key = None
) -> Response:
    shown, who = read(_Shown, form), visit.who

    def is_approved() -> bool:
        """As by the first half of a double click, which can get there at any moment of the second."""
        with visit.db.transaction(snapshot=True) as session:
            run = lifecycle.get(session, who, number)
            if refusal := gate.why_forbidden(session, who, run, AdoptionStep(kind="review", adoption=revert)):
                raise Forbidden(refusal)
            found = decision(session, who, run, label, revert)
        review = found.review if (found.settled or found.adopting) and found.checked else None
        return review is not None and review["files"] == shown.files

    try:
        if not is_approved() and (step := _approve(visit, number, label, revert, shown)):
            return visit.page("checking", 202, number=number, step=step, form=form | {"step": step["name"]})
    except Refused:
        if not is_approved():
            raise
    return visit.go(f"runs/{number}/review", label=label, revert=revert, keep=shown.keep)


def _approve(
    visit: Visit, number: int, label: str | None, revert: int | None, shown: _Shown
) -> GateStep | None:
    """Returns the worker's review if that has not ended."""
    who = visit.who
    with visit.db.transaction() as session:
        run = lifecycle.get(session, who, number)
        keep = _places(shown.keep)
        request = ReviewRequest(label=label, keep=keep, revert=revert, handoff=visit.handoff(run))
        name = shown.step or checkouts.open_review(session, who, number, request).name

    step = _wait_for(visit, number, name)
    if step["error"]:
        return None
    if step["state"] != "done" or (found := step["review"]) is None:
        return step
    if found["files"] != shown.files or set(found["warnings"]) - set(shown.warnings):
        raise Conflict(
            "Nothing is approved yet. The check found other files, or a warning that you had not seen. "
            "This page now shows what would be written."
        )
    if found["blocked"]:
        raise Refused(found["blocked"])

    with visit.db.transaction() as session:
        name = gate.approve(session, who, number, Approval(review=name, files=shown.files, pr=shown.pr)).name
    _wait_for(visit, number, name)
    return None


@router.post("/withdraw")
def withdraw(visit: Poster, number: Number, label: Name | None = None, revert: Key = None) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        run = lifecycle.lock_own_run(session, visit.who, number)
        found = decision(session, visit.who, run, label, revert)
        if found.settled or found.adopting:
            withdrawals.withdraw(session, visit.who, number, Withdrawal(label=label, revert=revert))
    return visit.go(f"runs/{number}/review", label=label, revert=revert)


def _wait_for(visit: Visit, number: int, name: str) -> GateStep:
    """Most steps end in a moment. For the others, the browser asks again."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        time.sleep(_POLL_SECONDS)
        with visit.db.transaction(snapshot=True) as session:
            step = gate_step(
                session, visit.who, steps.named(session, lifecycle.get(session, visit.who, number), name)
            )
        if step["state"] not in ("ready", "running") or step["waiting"] or time.monotonic() > deadline:
            return step
