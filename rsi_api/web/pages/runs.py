"""The list of runs, and one run."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from rsi_api.ledger import blobs
from rsi_api.ledger.access import teams
from rsi_api.ledger.adoption import adoptions, gate
from rsi_api.ledger.runs import lifecycle, steps
from rsi_api.routes.context import Number
from rsi_api.views import evidence, lists, timeline
from rsi_api.views.library import adoption_view
from rsi_api.views.runs import summary, view
from rsi_api.web.forms import Form, read
from rsi_api.web.rendering import paginate
from rsi_api.web.visits import Key, PageNumber, Poster, Visitor
from rsi_core.evidence.digest import Digest
from rsi_core.runs.kinds.lint import Linted
from rsi_core.settings.schema import Cap, Layer
from rsi_core.wire.requests import Resumption
from rsi_core.wire.views import UNFINISHED, Outcome, RunView

router = APIRouter(prefix="/runs")
_STEPS_A_PAGE, _FINDINGS_A_PAGE, _SIDE_BY_SIDE = 80, 100, 4


class _Caps(BaseModel):
    max_usd: Cap | None = Field(None, title="The cap in dollars")
    max_minutes: Cap | None = Field(None, title="The cap in minutes")


@router.get("")
def listed(visit: Visitor, show: Outcome | Literal["live"] | None = None, before: Key = None) -> Response:
    with visit.db.transaction() as session:
        found = lists.runs(session, visit.who.team_id, show, before=before)
    return visit.page("runs", runs=found, show=show, before=before)


@router.get("/{number}")
def one(
    visit: Visitor, number: Number, page: PageNumber = 1, compare: Annotated[list[str] | None, Query()] = None
) -> Response:
    with visit.db.transaction() as session:
        run = lifecycle.get(session, visit.who, number)
        shown, names = view(session, run), evidence.names(session, run)
        digested = [probe["label"] for probe in shown["probes"] if f"{probe['label']}.digest" in names]
        chosen = [label for label in digested if label in (compare or _before_and_after(shown, digested))]
        digests = {
            label: Digest.model_validate_json(blobs.read(session, run, f"{label}.digest"))
            for label in chosen[:_SIDE_BY_SIDE]
        }
        rows = {step.name: step for step in steps.of(session, run)}
        spans = timeline.spans(session, run)
        made = [adoption_view(adoption) for adoption in adoptions.of_run(session, run)]
    linted = rows["lint"].result if "lint" in rows else None
    return visit.page(
        "run",
        run=shown,
        steps=paginate(shown["steps"], page, _STEPS_A_PAGE),
        rows=rows,
        findings=paginate(linted.findings, page, _FINDINGS_A_PAGE) if isinstance(linted, Linted) else None,
        imported=bool(run.imported),
        spans=spans,
        worked=max((span.end for own in spans.values() for span in own), default=0),
        names=set(names),
        digested=digested,
        digests=digests,
        adoptions=made,
        # The reason why a run ended stands at the top already.
        notes=[note for note in shown["notes"] if not (run.reason and run.reason["message"] in note)],
        resumable=run.outcome in UNFINISHED and not (run.pruned or run.traits.continued_by),
    )


def _before_and_after(run: RunView, digested: list[str]) -> list[str]:
    """The probes that are compared unless the reader picks others."""
    return [*digested[:1], run["selected"]] if run["selected"] in digested else digested[:1] + digested[-1:]


@router.post("/{number}/stop")
def stop(visit: Poster, number: Number) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        lifecycle.stop(session, visit.who, number)
    return visit.go(f"runs/{number}")


@router.post("/{number}/resume")
def resume(visit: Poster, form: Form, number: Number) -> Response:
    visit.who.require("member")
    caps = read(_Caps, form)
    with visit.db.transaction() as session:
        teams.lock(session, visit.who.team_id)
        run = lifecycle.lock_own_run(session, visit.who, number)
        in_force = caps.max_usd in (None, run.settings.max_usd) and caps.max_minutes in (
            None,
            run.settings.max_run_minutes,
        )
        if in_force and run.outcome not in UNFINISHED:
            return visit.go(f"runs/{number}")
        raised = {"maxUsd": caps.max_usd, "maxRunMinutes": caps.max_minutes}
        layer = Layer(source="the dashboard", values={key: cap for key, cap in raised.items() if cap})
        lifecycle.resume(
            session, visit.who, number, Resumption(overrides=[layer], handoff=visit.handoff(run), queue=True)
        )
    return visit.go(f"runs/{number}")


@router.get("/{number}/decline")
def confirm_decline(visit: Visitor, number: Number) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        run = summary(session, lifecycle.get(session, visit.who, number))
    lifecycle.require_own(visit.who, number, run["user"])
    return visit.page("confirm/decline", run=run)


@router.post("/{number}/decline")
def decline(visit: Poster, number: Number) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        # Declining the rest leaves a run adopted.
        if lifecycle.lock_own_run(session, visit.who, number).outcome != "adopted":
            gate.decline(session, visit.who, number)
    return visit.go(f"runs/{number}")
