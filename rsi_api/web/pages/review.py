"""The gate. Looking changes nothing, and an approval is given only if a worker's review finds what was shown."""

import time

from fastapi import APIRouter, Response
from pydantic import BaseModel, Json

from rsi_api.ledger.adoption import checkouts, gate, withdrawals
from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.routes.context import Number
from rsi_api.views.decisions import decision
from rsi_api.views.gate import gate_step
from rsi_api.views.runs import view
from rsi_api.web.visits import Form, Key, Poster, Visit, Visitor, read
from rsi_core.errors import Forbidden, Refused
from rsi_core.runs.steps import AdoptionStep
from rsi_core.wire.requests import Approval, Name, ReviewRequest, Withdrawal
from rsi_core.wire.views import FileHashes, GateStep

router = APIRouter(prefix="/runs/{number}/review")
_WAIT_SECONDS, _POLL_SECONDS = 3, 0.15


class _Shown(BaseModel):
    files: Json[list[FileHashes]]
    warnings: Json[list[str]]
    # The review that this approval has opened already.
    step: Name | None = None


@router.get("")
def review(visit: Visitor, number: Number, label: Name | None = None, revert: Key = None) -> Response:
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        found, shown = decision(session, visit.who, run, label, revert), view(session, run)
    return visit.page("review", run=shown, decision=found, revert=revert, imported=bool(run.imported))


@router.post("")
def approve(
    visit: Poster, form: Form, number: Number, label: Name | None = None, revert: Key = None
) -> Response:
    shown, who, back = read(_Shown, form), visit.who, f"runs/{number}/review"
    with visit.db.transaction() as session:
        run = lifecycle.get(session, who, number)
        if refusal := gate.why_forbidden(session, who, run, AdoptionStep(kind="review", adoption=revert)):
            raise Forbidden(refusal)
        request = ReviewRequest(label=label, revert=revert, handoff=visit.handoff(run))
        name = shown.step or checkouts.open_review(session, who, number, request).name

    step = _wait_for(visit, number, name)
    if step["error"]:
        return visit.go(back, label=label, revert=revert)
    if step["state"] != "done" or (found := step["review"]) is None:
        return visit.page("checking", 202, number=number, step=step, form=form | {"step": name})
    if found["files"] != shown.files or set(found["warnings"]) - set(shown.warnings):
        return visit.go(back, label=label, revert=revert, said="changed")
    if found["blocked"]:
        raise Refused(found["blocked"])

    with visit.db.transaction() as session:
        name = gate.approve(session, who, number, Approval(review=name, files=shown.files)).name
    _wait_for(visit, number, name)
    return visit.go(back, label=label, revert=revert)


@router.post("/withdraw")
def withdraw(visit: Poster, number: Number, label: Name | None = None, revert: Key = None) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        taken = withdrawals.withdraw(session, visit.who, number, Withdrawal(label=label, revert=revert))
    said = "withdrawn" if len(taken) == 1 else "withdrawn-several"
    return visit.go(f"runs/{number}/review", label=label, revert=revert, said=said)


def _wait_for(visit: Visit, number: int, name: str) -> GateStep:
    """Most steps end in a moment. For the others, the browser asks again."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        time.sleep(_POLL_SECONDS)
        with visit.db.transaction() as session:
            step = gate_step(
                session, visit.who, steps.named(session, lifecycle.get(session, visit.who, number), name)
            )
        if step["state"] not in ("ready", "running") or step["waiting"] or time.monotonic() > deadline:
            return step
