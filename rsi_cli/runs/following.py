"""Following a run as it goes, up to the gate."""

from collections.abc import Callable
from contextlib import suppress
from typing import cast

import click

from rsi_cli import output
from rsi_cli.adoption import gate, tracking
from rsi_cli.api.client import Client
from rsi_cli.render import forecast
from rsi_cli.render.progress import Progress
from rsi_cli.render.run import show_delivered, show_outcome
from rsi_cli.runs import forecasting
from rsi_core.errors import Forbidden, Refused
from rsi_core.forecast.views import FORECAST
from rsi_core.wire.views import UNFINISHED, OtherHost, PullRequestView, RunView

_POLL_SECONDS = 0.4
STAYS_PENDING = "note: a detached run stays pending in spite of --yes, since an approval names exact files"


def _is_unsettled(run: RunView) -> bool:
    """A run that was cut short has its final cost only once its last calls are settled."""
    return run["state"] != "done" or run["reserved_usd"] > 0


def follow(
    client: Client, run: RunView, progress: Progress, going: Callable[[RunView], bool] = _is_unsettled
) -> RunView:
    with progress.live:
        progress.update(run)
        while going(run):
            client.pause(_POLL_SECONDS)
            run = client.get(f"/runs/{run['run']}")
            progress.update(run)
    return run


def _reflecting(run: RunView) -> bool:
    return run["stage"] == "reflect" and not run["waiting"]


def await_lesson(client: Client, number: str, progress: Progress | None = None) -> RunView:
    """Wait for the reflector. Ctrl-C only leaves, since the adoption stands either way."""
    run: RunView = client.get(f"/runs/{number}")
    with suppress(KeyboardInterrupt):
        return follow(client, run, progress or Progress(seen=run), _reflecting)
    return run


def follow_to_end(client: Client, run: RunView, progress: Progress | None = None) -> RunView:
    """Ctrl-C stops the run. One that has stopped to ask about its forecast goes on if the user agrees."""
    progress = progress or Progress()
    try:
        run = follow(client, run, progress)
        if run["reason"] and run["reason"]["code"] == FORECAST and forecasting.agreed():
            # Another run may have taken the project's lock while the question was open.
            again = {"handoff": client.handoff(), "queue": True}
            run = follow(client, client.post(f"/runs/{run['run']}/resume", again), progress)
        return run
    except KeyboardInterrupt:
        output.progress("Stopping the run.")
        stopped: RunView = client.post(f"/runs/{run['run']}/stop", repeatable=True)
        return stopped


def announce_detached(client: Client, run: RunView) -> RunView:
    """Say what a detached run will do, and its forecast if a worker makes that at once."""
    Progress().announce(run)
    # A resumed run may be one that makes no forecast.
    names = {step["name"] for step in run["steps"]}
    if run["fake"] or run["batch"] or not (FORECAST in names or names <= {"snapshot"}):
        return run
    later = forecasting.await_forecast(client, run)
    for line in forecast.events(later).values():
        output.progress(line)
    if not later["forecast"]:
        why = later["reason"]["message"] if later["reason"] else f"`rsi status {run['run']}` will show it."
        output.progress(f"note: there is no forecast yet. {why}")
    # The command's result stays that of the submission, even if the run has ended meanwhile.
    return {**run, "forecast": later["forecast"]}


class _Reviewed(RunView, total=False):
    other_hosts: list[OtherHost]
    pr: PullRequestView | None


def follow_and_adopt(
    client: Client, run: RunView, *, yes: bool, force: bool, detach: bool, pr: bool = False
) -> RunView:
    """Follow a run that was just submitted or resumed, and open the gate on what it selects."""
    if detach:
        return announce_detached(client, run)
    progress = Progress()
    run = follow_to_end(client, run, progress)
    show_outcome(run)
    if run["outcome"] != "pending" or not run["alternatives"]:
        return run

    yes = (yes or not run["confirm"]) and not run["hold"]
    try:
        decision = gate.decide(client, run, {}, yes=yes, force=force, pr=pr)
    except Refused as error:
        if yes:
            whose = " for a maintainer" if isinstance(error, Forbidden) else ""
            raise type(error)(f"{error} Run {run['run']} stays pending{whose}: `{run['next']}`.") from None
        output.progress(f"It cannot be adopted yet. {error}")
        return run
    if decision.adoption is None:
        output.progress("Nothing was changed: the run is pending.")
    else:
        show_delivered(decision.adoption)
        run = await_lesson(client, run["run"], progress)
    reviewed = cast(_Reviewed, {**run})
    if "other_hosts" in decision.review:
        reviewed["other_hosts"] = decision.review["other_hosts"]
    if pr and decision.adoption:
        reviewed["pr"] = decision.adoption["pr"]
    return reviewed


def conclude(run: RunView, **more: object) -> None:
    """End a command that waited for a run, with the exit code that its outcome calls for."""
    output.result({**run, **more})
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)
    tracking.exit_if_unopened([cast(_Reviewed, run).get("pr")])
