"""Getting a forecast from the cluster, and asking whether to go on if a cap cannot cover it."""

import os
import time
from collections.abc import Sequence

from rsi_cli import output, terminal
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import checkout
from rsi_cli.project.location import Project
from rsi_cli.sessions import efforts
from rsi_core.errors import Refused, RsiError
from rsi_core.evolution.request import Evolution
from rsi_core.forecast import arithmetic, wording
from rsi_core.forecast.records import ForecastRequest
from rsi_core.forecast.views import FORECAST, Forecast
from rsi_core.runs.kinds.diagnostics import ForecastRun
from rsi_core.runs.submission import Submission
from rsi_core.settings.schema import Layer, resolve
from rsi_core.wire.views import RunView

# How long an unattended command waits for a worker to begin a forecast, and to finish it.
_BEGIN_SECONDS, _FINISH_SECONDS = 5, 60
_POLL_SECONDS = 0.2


def may_ask(*, yes: bool = False, detach: bool = False) -> bool:
    return not (yes or detach or output.wants_json()) and terminal.is_present()


def agreed() -> bool:
    return bool(terminal.confirm("Go on anyway?"))


def await_forecast(client: Client, run: RunView, *, wait_if_busy: bool = False) -> RunView:
    """The run once it has its forecast or has ended. On a busy cluster, it may return sooner."""
    began, told = time.monotonic(), None
    while not run["forecast"] and run["state"] != "done":
        working = any(step["name"] == FORECAST and step["state"] == "running" for step in run["steps"])
        if time.monotonic() - began > (_FINISH_SECONDS if working else _BEGIN_SECONDS):
            if not wait_if_busy:
                break
            if run["waiting"] and run["waiting"] != told:
                output.progress(f"The forecast is {(told := run['waiting'])}.")
        elif not wait_if_busy and run["waiting"] not in (None, "waiting for a worker"):
            break
        client.pause(_POLL_SECONDS)
        run = client.get(f"/runs/{run['run']}")
    return run


def request_forecast(client: Client, submission: Submission, *, wait_if_busy: bool) -> Forecast:
    """Submit a run of the kind `forecast`, and return its forecast. Raises with the reason if it makes none."""
    run: RunView = client.post(
        "/runs", submission.model_dump() | {"key": os.urandom(16).hex()}, repeatable=True
    )
    try:
        run = await_forecast(client, run, wait_if_busy=wait_if_busy)
    finally:
        if run["state"] != "done":
            client.post(f"/runs/{run['run']}/stop", repeatable=True)
    if run["reason"]:
        raise RsiError.from_code(run["reason"]["code"], run["reason"]["message"])
    if not run["forecast"]:
        raise RsiError(f"It is still {run['waiting'] or 'being made'}.")
    return run["forecast"]


def before_submitting(
    here: Project,
    intent: str,
    files: Sequence[Layer],
    overrides: Sequence[Layer] = (),
    evolution: Evolution | None = None,
) -> Forecast:
    """The forecast for a run of the kind `intent` on this checkout."""
    client = Client.connect()
    submission = ForecastRun(
        intent=intent,
        task="Forecast a run.",
        project=here.key,
        origin=here.key,
        source=uploads.send_bare_checkout(client, here, checkout.surface_of(here)),
        host=here.host,
        layers=list(files),
        overrides=list(overrides),
        handoff=client.handoff(),
        forecast=ForecastRequest(sessions=efforts.sample(here.folder, here.host)),
        evolution=evolution or Evolution(),
    )
    # A search's forecast comes before work that needs a worker anyway.
    return request_forecast(client, submission, wait_if_busy=evolution is not None)


def confirm_resuming(run: RunView, overrides: Sequence[Layer]) -> None:
    """Raises unless the run's new caps cover its forecast, or the user wants to go on without that."""
    if not (forecast := wording.latest(run)):
        return
    caps = [
        Layer(source=cap["source"], values={key: cap["value"]})
        for key, cap in run["caps"].items()
        if cap["source"] != "default"
    ]
    totals = forecast["usd"], forecast["notional_usd"], forecast["minutes"]
    if short := arithmetic.shortfalls(*totals, resolve([*caps, *overrides])):
        output.progress(f"Forecast: {wording.summary(forecast)}\nwarning: {wording.warning(short)}")
        if not agreed():
            raise Refused(f"Run {run['run']} was not resumed.")
