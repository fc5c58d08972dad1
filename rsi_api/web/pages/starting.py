"""Starting a probe, a trial or a search on a remote project: the request, its estimate, and then the run."""

import hashlib
import secrets
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from rsi_api.ledger.runs import lifecycle
from rsi_api.views import lists, reasons
from rsi_api.views.projects import starting
from rsi_api.views.runs import view
from rsi_api.web.forms import Form, read
from rsi_api.web.visits import Key, Poster, Visit, Visitor
from rsi_core.errors import Refused, UsageError
from rsi_core.evolution.request import TASK, Evolution
from rsi_core.forecast import arithmetic
from rsi_core.forecast.records import ForecastRequest
from rsi_core.forecast.views import Forecast, Shortfall
from rsi_core.limits import DEFAULT_ROLLOUTS, MAX_ROLLOUTS, MAX_TASK_CHARS, SEARCH_ROLLOUTS
from rsi_core.repositories import projects
from rsi_core.runs.kinds.diagnostics import BULK_KINDS, ForecastRun
from rsi_core.search import budget
from rsi_core.settings.schema import MODEL_KEYS, Cap, Layer, Resolved, resolve
from rsi_core.text import storable
from rsi_core.wire.requests import Name, Number, Remote, Trial

router = APIRouter(prefix="/project")
Kind = Literal["probe", "trial", "evolve"]
_SOURCE = "the dashboard"
_Text = Annotated[str, Field(max_length=500)]


class _Request(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    kind: Kind
    # The run whose address the form showed. A later run may have another, which nobody has agreed to trust.
    shown: Number
    task: str = Field("", title="The task", max_length=MAX_TASK_CHARS)
    ref: _Text = Field("", title="The branch")
    model: _Text = Field("", title="The model")
    trusted: bool = False
    rollouts: int | None = Field(None, title="The number of rollouts", ge=2, le=MAX_ROLLOUTS)
    candidate: str = ""
    other_ref: _Text = Field("", title="The other branch")


class _Start(BaseModel):
    estimate: Number
    max_usd: Cap = Field(title="The cap in dollars")
    max_minutes: Cap = Field(title="The cap in minutes")


@router.get("/start")
def ask(visit: Visitor, key: Name, kind: Kind = "probe", like: Key = None, estimate: Key = None) -> Response:
    """`like` is an estimate whose request fills the form."""
    if estimate:
        return _estimated(visit, key, estimate)
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        last = starting.estimate(session, project, like) if like else starting.last_remote(session, project)
        offers = starting.offers(session, project)
    asked = last.submission if last else None
    return visit.page(
        "project/start",
        project=project,
        kind=kind,
        last=asked,
        shown=last and last.number,
        like=asked if like else None,
        model=asked and resolve([*asked.layers, *asked.overrides]).settings.solver_model,
        offers=offers,
        rollouts=SEARCH_ROLLOUTS if kind == "evolve" else DEFAULT_ROLLOUTS,
        nonce=secrets.token_hex(16),
    )


def _estimated(visit: Visit, key: str, number: int) -> Response:
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        run = starting.estimate(session, project, number)
        shown, started = view(session, run), starting.started(session, run)
    return visit.page(
        "project/estimate",
        project=project,
        run=shown,
        asked=run.submission,
        started=started,
        overruled=run.resolved.overruled,
        shortfalls=_shortfalls(shown["forecast"], run.resolved) if shown["forecast"] else [],
        problem=reasons.on_page(run.reason) if run.reason else "",
    )


def _shortfalls(forecast: Forecast, resolved: Resolved) -> list[Shortfall]:
    """The form always sets a cap, and notional dollars count under one that is set."""
    return arithmetic.shortfalls(forecast["usd"], 0, forecast["minutes"], resolved)


@router.post("/estimate")
def request_estimate(visit: Poster, form: Form, key: Name) -> Response:
    visit.who.require("member")
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        asked = read(_Request, form)
        if (last := starting.remote(session, project, asked.shown)) is None:
            raise Refused("The cluster knows no address of this project.")
        url = last.submission.source.expect(Remote).url
        for field, ref in (("ref", asked.ref), ("other_ref", asked.other_ref)):
            _check_ref(url, ref, field)
        models = {name: storable(asked.model) for name in MODEL_KEYS if asked.model}
        common = ForecastRun(
            intent="probe",
            task=asked.task,
            domain=last.submission.domain,
            project=project.key,
            origin=project.key,
            source=Remote(url=url, ref=asked.ref or None, trusted=asked.trusted),
            host=last.submission.host,
            overrides=[Layer(source=_SOURCE, values=models)],
            handoff=visit.shell,
            forecast=ForecastRequest(),
            # A second click sends the same fields, with the same nonce among them.
            key=hashlib.sha256(repr(sorted(form.items())).encode()).hexdigest()[:32],
        )
        submission = common.model_copy(update=_of_its_kind(asked, starting.offers(session, project)))
        number = lifecycle.submit(session, visit.who, submission, local=_is_local(visit)).number
    return visit.go("project/start", key=key, estimate=number)


def _check_ref(url: str, ref: str, field: str) -> None:
    try:
        projects.check_address(url, ref or None)
    except UsageError as error:
        raise UsageError(error.on_page, field=field) from None


def _of_its_kind(asked: _Request, offers: list[starting.Offer]) -> dict[str, object]:
    if asked.kind == "probe":
        if not asked.task:
            raise UsageError("The task must be filled in.", field="task")
        return {}
    if not (rollouts := asked.rollouts):
        raise UsageError("The number of rollouts must be filled in.", field="rollouts")
    common = {"intent": asked.kind, "layers": [arithmetic.time_for(rollouts)]}
    if asked.kind == "evolve":
        if rollouts < (fewest := budget.fewest_rollouts()):
            raise UsageError(f"A search and its trial need at least {fewest} rollouts.", field="rollouts")
        return common | {"task": TASK, "evolution": Evolution(max_rollouts=rollouts)}
    if bool(asked.candidate) == bool(asked.other_ref):
        raise UsageError("Name one thing to try: a run's candidate, or another branch.", field="other_ref")
    if asked.other_ref:
        task = f"try the harness of {asked.other_ref} against {asked.ref or 'the default branch'}"
        return common | {"task": task, "trial": Trial(max_rollouts=rollouts, ref=asked.other_ref)}
    if (offer := next((each for each in offers if each.name == asked.candidate), None)) is None:
        raise Refused("That candidate no longer waits for a decision.", field="candidate")
    trial = Trial(max_rollouts=rollouts, run=offer.run, label=offer.label)
    return common | {"task": f"try {offer.label} of run {offer.run}", "trial": trial, "host": offer.host}


@router.post("/start")
def start(visit: Poster, form: Form, key: Name) -> Response:
    """An estimate starts one run, however often its form is sent."""
    visit.who.require("member")
    with visit.db.transaction() as session:
        project = lists.project(session, visit.who.team_id, key)
        given = read(_Start, form)
        estimate = starting.estimate(session, project, given.estimate)
        if number := starting.started(session, estimate):
            return visit.go(f"runs/{number}")
        if estimate.token_id != visit.who.token_id:
            raise Refused("This estimate was asked for with another token. Ask for one of your own.")
        if estimate.outcome != "probed":
            raise Refused("There is no estimate for this request, so nothing was started.")
        asked = estimate.submission.expect(ForecastRun)
        caps = Layer(source=_SOURCE, values={"maxUsd": given.max_usd, "maxRunMinutes": given.max_minutes})
        own = {"overrides": [*asked.overrides, caps], "key": estimate.uid.hex, "handoff": visit.shell}
        submission = BULK_KINDS[str(asked.intent)](
            **dict(asked) | own | {"kind": asked.intent, "queue": True}
        )
        number = lifecycle.submit(session, visit.who, submission, local=_is_local(visit)).number
    return visit.go(f"runs/{number}")


def _is_local(visit: Visit) -> bool:
    """As for the API, only a local cluster's admin may name any address."""
    return bool(visit.request.app.state.config.local) and visit.who.has("admin")
