"""The forecast of a batch, made before it is submitted."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import rsi_hosts
from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import host
from rsi_cli.runs import forecasting
from rsi_cli.sessions import efforts
from rsi_core.errors import MissingProgram, RsiError, SettingsError, Unreachable
from rsi_core.forecast import arithmetic, wording
from rsi_core.forecast.records import ForecastRequest
from rsi_core.forecast.views import BatchForecast, Group, Shortfall
from rsi_core.harness.layout import HostName
from rsi_core.runs.kinds.diagnostics import ForecastRun
from rsi_core.settings.schema import Layer, resolve
from rsi_core.text import count
from rsi_core.wire.batches import Member, NewBatch
from rsi_core.wire.requests import Checkout

# The settings that a forecast depends on.
_FORECAST_SETTINGS = {
    "solver_model",
    "editor_model",
    "k",
    "mode",
    "max_parallel",
    "max_usd",
    "max_run_minutes",
}


def show_forecast(client: Client, new: NewBatch, *, wait_if_busy: bool) -> BatchForecast | None:
    """A worker makes one forecast for each set of repositories that have the same settings."""
    alike: dict[str, list[Member]] = defaultdict(list)
    for member in new.members:
        settings = resolve([*new.layers, *member.layers, *new.overrides]).settings
        chosen = member.source.choice.keys if isinstance(member.source, Checkout) else {}
        own = member.host, chosen, member.trial and member.trial.rollouts
        alike[f"{own} {settings.model_dump_json(include=_FORECAST_SETTINGS)}"].append(member)
    groups = []
    for members in alike.values():
        try:
            each = forecasting.request_forecast(
                client, _forecast_run(client, new, members[0]), wait_if_busy=wait_if_busy
            )
        except Unreachable:
            raise
        except RsiError as error:
            output.progress(f"note: there is no forecast for {count(len(members), 'run')}. {error}")
        else:
            groups.append(Group(runs=len(members), each=each))
    if not groups:
        return None
    if new.kind == "score":
        for group in groups:
            output.progress(f"Forecast for each rollout: {wording.summary(group['each'])}")
        output.progress("There is no total, since each suite has its own number of tasks.")
        return None
    found = arithmetic.of_batch(groups, new.max_usd)
    _show(found, has_remotes=not all(isinstance(member.source, Checkout) for member in new.members))
    return found


def shortfalls(found: BatchForecast) -> list[Shortfall]:
    return [
        *found["shortfalls"],
        *(each for group in found["groups"] for each in group["each"]["shortfalls"]),
    ]


def _forecast_run(client: Client, new: NewBatch, member: Member) -> ForecastRun:
    source, sessions = member.source, None
    name = member.host or resolve(new.layers).settings.host or _at_hand(client, member.project)
    if isinstance(source, Checkout):
        sessions = efforts.sample(Path(member.repo), rsi_hosts.get(name).name)
    else:
        # A remote is not fetched for this, so it counts as a project with no settings of its own.
        source = uploads.send_empty_checkout(client, name)
    return ForecastRun(
        intent=new.kind,
        task=member.task or new.task,
        project=member.project,
        origin=member.project,
        source=source,
        host=name,
        layers=[*new.layers, *member.layers],
        overrides=new.overrides,
        handoff=new.handoff,
        forecast=ForecastRequest(sessions=sessions),
        evolution=new.evolution,
        trial=member.trial,
    )


def _at_hand(client: Client, project: str) -> HostName | None:
    """A remote's host is not known before it is fetched, and a forecast on one that no worker has would never come."""
    found = host.installed() if client.local else client.get("/project", project=project)["hosts"]
    return next((name for name in rsi_hosts.HOSTS if name in found), None)


def has_model(client: Client, layers: Sequence[Layer], project: str, name: HostName) -> bool | None:
    """Whether a worker finds the host's model and key, going by a forecast. None if no worker answers in time."""
    asking = ForecastRun(
        intent="probe",
        task="find the model",
        project=project,
        origin=project,
        source=uploads.send_empty_checkout(client, name),
        host=name,
        layers=list(layers),
        handoff=client.handoff(),
        forecast=ForecastRequest(),
    )
    try:
        forecasting.request_forecast(client, asking, wait_if_busy=False)
    except Unreachable:
        raise
    except RsiError as error:
        return False if isinstance(error, SettingsError | MissingProgram) else None
    return True


def _show(found: BatchForecast, has_remotes: bool) -> None:
    runs = sum(group["runs"] for group in found["groups"])
    remotes = " A remote's own settings can change that." if has_remotes else ""
    output.progress(f"Forecast for {count(runs, 'run')}: {wording.totals(found)}.{remotes}")
    for group in found["groups"]:
        output.progress(f"  {count(group['runs'], 'run')}, each {wording.summary(group['each'])}")
        if short := group["each"]["shortfalls"]:
            output.progress(f"warning: {wording.warning(short, flags=wording.MEMBER_FLAGS)}")
    if found["shortfalls"]:
        output.progress(f"warning: {wording.warning(found['shortfalls'], 'batch')}")
