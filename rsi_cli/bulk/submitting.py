"""Turning a list and a task into a batch, or into a dry run of one."""

import os
from collections.abc import Sequence
from typing import Any

import click

import rsi_hosts
from rsi_cli import output, terminal
from rsi_cli.api.client import Client
from rsi_cli.bulk import following, forecasting, suites
from rsi_cli.bulk.gathering import MemberCollector, read_list
from rsi_cli.output import say
from rsi_cli.project import host, layers
from rsi_cli.render.table import show_table
from rsi_cli.runs.forecasting import agreed, may_ask
from rsi_core.batches.wording import overruled
from rsi_core.errors import Refused
from rsi_core.evolution.request import TASK as SEARCH
from rsi_core.evolution.request import Evolution
from rsi_core.forecast.arithmetic import time_for
from rsi_core.forecast.views import BatchForecast
from rsi_core.limits import MAX_CAP, MAX_ROLLOUTS, MAX_SUITE_TASKS
from rsi_core.missions import assembly
from rsi_core.repositories.repository_list import Row, each_once
from rsi_core.runs.kinds.diagnostics import BULK_KINDS
from rsi_core.runs.kinds.score import Scoring, require_room
from rsi_core.settings.schema import resolve
from rsi_core.text import count, dollars, one_line
from rsi_core.wire.batches import BatchView, NewBatch
from rsi_core.wire.requests import clean_task


def prepare(kind: str, words: Sequence[str], given: dict[str, Any]) -> NewBatch:
    """The batch that the options ask for, still without its members."""
    task, max_usd = clean_task(" ".join(words)) if words else "", given["max_usd"]
    traits, evolution, scoring = BULK_KINDS[kind].traits, Evolution(), Scoring()
    defaults = {name: given[name] for name in ("verifier", "setup", "repo_max_usd", "max_minutes")}
    below = [*layers.files(None), *layers.of_flags(defaults)]
    if traits.trains:
        task, evolution = SEARCH, Evolution(max_rollouts=given["max_rollouts"])
        evolution.check()
        below.insert(0, time_for(evolution.max_rollouts))
    elif traits.own_suite:
        require_room(1, given["repeats"])
        task, scoring = "score the harness on its suite", Scoring(repeats=given["repeats"])
        below.insert(0, time_for(min(MAX_SUITE_TASKS * scoring.repeats, MAX_ROLLOUTS)))
    above = layers.overrides({name: given.get(name) for name in ("k", "mode", "model", "editor_model")})
    settings, fake = resolve([*below, *above]).settings, layers.fake_scenario(given["fake"])
    resolve(layers.of_flags({"max_usd": max_usd}))
    if traits.edits:
        assembly.check_budgets(settings, rsi_hosts.layout_of(host.named()))
    return NewBatch(
        kind=kind,
        task=task,
        max_usd=max_usd,
        layers=below,
        overrides=above,
        fake=fake,
        evolution=evolution,
        scoring=scoring,
    )


def collect(
    client: Client, new: NewBatch, rows: Sequence[Row], *, force: bool, trust: bool
) -> tuple[NewBatch, float]:
    """The batch with its members, and the sum of their caps."""
    traits = BULK_KINDS[new.kind].traits
    collected = MemberCollector(client, new.layers, new.overrides, force, trust, traits, fake=bool(new.fake))
    for row in each_once(rows) if traits.own_suite else rows:
        collected.add(row)
    return new.model_copy(
        update={"members": collected.members, "left_out": collected.left_out}
    ), collected.worst_usd


def submit(
    kind: str, file: str, words: Sequence[str], given: dict[str, Any]
) -> tuple[Client, BatchView, BatchForecast | None]:
    new, dry = prepare(kind, words, given), given["dry_run"]
    rows, fake = read_list(file, has_task=bool(new.task)), new.fake

    client = Client.connect()
    if not (fake or dry):
        client.require_sandbox()
    new, worst_usd = collect(client, new, rows, force=given["force"], trust=given["trust"])
    new = new.model_copy(update={"dry_run": dry, "handoff": client.handoff(), "key": os.urandom(16).hex()})
    asking = may_ask(detach=given["detach"])
    forecast = None if fake else forecasting.show_forecast(client, new, wait_if_busy=asking)
    if new.max_usd is None and new.members and not (fake or dry):
        worst = _agree_on(min(worst_usd, MAX_CAP), len(new.members))
        new = new.model_copy(update={"max_usd": worst})
    elif asking and not dry and forecast and forecasting.shortfalls(forecast) and not agreed():
        raise Refused("Nothing was submitted.")
    if BULK_KINDS[kind].traits.own_suite and not dry:
        return client, suites.submit(client, new), forecast
    return client, client.post("/batches", new.model_dump(), repeatable=True), forecast


def _agree_on(usd: float, repositories: int) -> float:
    """The worst case that was shown becomes the batch's cap, whatever a remote's own settings ask for."""
    worst = (
        f"With {count(repositories, 'run')} each at its own cap, this batch can cost up to {dollars(usd)}."
    )
    if not terminal.is_present():
        raise Refused(f"{worst} Give --max-usd to say what it may cost.")
    if not click.confirm(f"{worst} Go on?", err=True):
        raise Refused("Nothing was submitted. --max-usd sets a lower cap for the whole batch.")
    return usd


def conclude_dry_run(client: Client, batch: BatchView, forecast: BatchForecast | None) -> None:
    report = following.report(client, batch)
    rows = [
        {"repo": row["repo"], "access": "ok" if row["outcome"] == "probed" else row["outcome"]}
        | {"max_usd": row["max_usd"], "reason": row["reason"], "overruled": row["overruled"]}
        for row in report["repositories"]
    ]
    caps = [row["max_usd"] for row in report["repositories"] if row["max_usd"]]
    most = 0 if report["fake"] else min(sum(caps), report["max_usd"] or MAX_CAP)
    counts = {"ok" if name == "probed" else name: n for name, n in report["counts"].items()}

    def show() -> None:
        cells = (
            (
                row["repo"],
                "errored" if shown["access"] == "failed" else shown["access"],
                dollars(row["max_usd"]) if row["max_usd"] else "-",
                one_line(row["reason"] or overruled(row), 200),
            )
            for row, shown in zip(report["repositories"], rows, strict=True)
        )
        show_table(cells, ("repository", "access", "cap", "note"))
        say(
            f"\n{len(caps):,} of {report['total']:,} can be reached. The batch would cost at most {dollars(most)}."
        )

    totals = {"batch": None, "total": report["total"], "counts": counts, "skipped": report["skipped"]}
    output.result({**totals, "max_usd": most, "forecast": forecast, "repositories": rows}, show)
    click.get_current_context().exit(0 if len(caps) == report["total"] else 1)
