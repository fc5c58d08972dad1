"""Submitting the trials that the gate requires of a batch's repositories, as a batch of their own."""

import os
from collections.abc import Mapping, Sequence
from contextlib import chdir
from typing import Any

from rsi_cli.api.client import Client
from rsi_cli.bulk import forecasting, suites
from rsi_cli.bulk.deciding import BatchGate, folder_of
from rsi_cli.bulk.gathering import MemberCollector
from rsi_cli.project import layers
from rsi_cli.runs.forecasting import agreed
from rsi_cli.suites.packing import Packer
from rsi_core.errors import Refused, UsageError
from rsi_core.forecast.arithmetic import time_for
from rsi_core.forecast.views import BatchForecast
from rsi_core.limits import MAX_CAP
from rsi_core.repositories.repository_list import Row
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.settings.schema import Layer, resolve
from rsi_core.text import count
from rsi_core.wire.batches import BatchView, NeededTrial, NewBatch, RepositoryView
from rsi_core.wire.requests import Trial

# A project's own cap is meant for a loop, and would end most trials before their verdict.
_NO_CAP_OF_ITS_OWN = Layer(source="rsi bulk trial", values={"maxUsd": MAX_CAP})


def prepare(number: int, given: Mapping[str, Any]) -> NewBatch:
    """The batch that the options ask for, still without its members."""
    if layers.fake_scenario(False):
        raise UsageError("A trial with the fake agent meets no requirement. Unset PI_RSI_FAKE.")
    flags = {name: given[name] for name in ("repo_max_usd", "max_minutes", "model")}
    below, above = layers.files(None), [_NO_CAP_OF_ITS_OWN, *layers.overrides(flags)]
    resolve([*below, *above])
    resolve(layers.of_flags({"max_usd": given["max_usd"]}))
    task = f"try the change of batch b{number}"
    return NewBatch(kind="trial", task=task, max_usd=given["max_usd"], layers=below, overrides=above)


def collect(
    gate: BatchGate, new: NewBatch, rows: Sequence[RepositoryView], given: Mapping[str, Any]
) -> NewBatch:
    """It gets a member for each row whose trial can start here. The gate refuses the others that it holds back."""
    client, rollouts, changes = gate.client, 0, set()
    found = MemberCollector(
        client, new.layers, new.overrides, gate.force, given["trust"], TrialRun.traits, fake=False
    )
    for row in rows:
        if not (needed := row["needs_trial"]):
            if row["reason"]:
                gate.refuse(row, row["reason"])
            continue
        with gate.alone(row):
            _require_possible(row, needed, trust=given["trust"])
            # A second trial of the same change, on another branch, would be a second chance of a false verdict.
            if (change := (row["project"], *needed["surfaces"])) not in changes:
                size = given["max_rollouts"] or needed["max_rollouts"]
                trial = Trial(max_rollouts=size, run=int(row["run"] or 0), require=needed["require"])
                listed = Row(row["repo"], row["ref"], setup=needed["setup"], file_url=not row["checkout"])
                found.admit(listed, row["host"], trial)
                changes.add(change)
                rollouts = max(rollouts, size)
    whole = {"members": found.members, "layers": [time_for(rollouts), *new.layers]}
    return new.model_copy(update=whole | {"handoff": client.handoff(), "key": os.urandom(16).hex()})


def _require_possible(row: RepositoryView, needed: NeededTrial, *, trust: bool) -> None:
    if needed["trust"] and not trust:
        raise Refused("It got the change with --trust, so its trial needs --trust too.")
    if row["checkout"]:
        if not (here := folder_of(row)):
            raise Refused(f"Its trial needs the folder {row['checkout']}. Run this command on that machine.")
        with chdir(here.folder):
            Packer.of(None, here=here)


def submit(client: Client, new: NewBatch, *, asking: bool) -> tuple[BatchView, BatchForecast | None]:
    client.require_sandbox()
    forecast = forecasting.show_forecast(client, new, wait_if_busy=asking)
    if new.max_usd is None:
        raise Refused(
            f"Nothing was spent. Give --max-usd to say what {count(len(new.members), 'trial')} may cost."
        )
    if asking and forecast and forecasting.shortfalls(forecast) and not agreed():
        raise Refused("Nothing was submitted.")
    return suites.submit(client, new), forecast
