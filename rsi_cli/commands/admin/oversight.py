"""`rsi admin model`, `cap`, `spend` and `audit`."""

import json
import math
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands.admin.values import DURATION, Limit, stated
from rsi_cli.render.run import spent, when
from rsi_cli.render.table import show_list
from rsi_core.text import dollars, one_line

_limit = click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True, help="Rows.")


@click.group()
def model() -> None:
    """See and limit the calls to model connections."""


@model.command("list")
def list_connections() -> None:
    """Show the connections that are limited, or were called in the last day."""
    _show_connections(Client.connect().get("/admin/models"))


@model.command()
@click.argument("name", metavar="CONNECTION")
@click.option("--calls", type=Limit(int), required=True, help="How many at once. With 0, all calls wait.")
def limit(**given: Any) -> None:
    """Limit a connection's concurrent calls across the cluster."""
    found = Client.connect().post("/admin/models", stated(given), repeatable=True)
    _show_connections(found | {"next": "rsi admin model list"})


def _show_connections(found: dict[str, Any]) -> None:
    rows = [
        (
            c["name"],
            c["in_flight"],
            "none" if c["max_calls"] is None else c["max_calls"],
            "yes" if c["resting"] else "no",
        )
        for c in found["connections"]
    ]
    header = ("connection", "in flight", "limit", "resting after a 429")
    output.result(found, lambda: show_list(rows, header, empty="No model was called in the last day."))


@click.command()
@click.option("--daily-usd", type=Limit(float), help="What all teams together may spend in a day of UTC.")
def cap(**given: Any) -> None:
    """Show or set the cluster's daily dollars."""
    client, change = Client.connect(), stated(given)
    found = client.post("/admin/cap", change, repeatable=True) if change else client.get("/admin/cap")
    most = ", with no cap" if found["daily_usd"] is None else f" of {dollars(found['daily_usd'])}"
    output.result(
        found | {"next": "rsi admin spend --since 1d" if change else None},
        f"Today the cluster has spent {dollars(found['spent_usd'])}{most}.",
    )


@click.command()
@click.option("--since", type=DURATION, default="1h", show_default=True, help="How far back to look.")
@click.option(
    "--by", type=click.Choice(["team", "user", "batch", "run", "model"]), default="team", show_default=True
)
@_limit
def spend(since: float, by: str, limit: int) -> None:
    """Show who is spending, how fast, and the command that stops each."""
    found = Client.connect().get("/admin/spend", seconds=math.ceil(since), by=by, limit=limit)
    rows = [
        (s["name"], spent(s), s["calls"], dollars(s["usd_per_hour"]), s["stop"] or "(it has ended)")
        for s in found["spenders"]
    ]
    header = (by, "spent", "calls", "per hour now", "to stop it")
    output.result(found, lambda: show_list(rows, header, empty="Nothing was spent in that time."))


@click.command()
@_limit
@click.option("--before", type=lookup.NUMBER, help="Only entries older than the one with this id.")
def audit(limit: int, before: int | None) -> None:
    """Show approvals and admins' actions, newest first."""
    found = Client.connect().get("/admin/audit", limit=limit, before=before)
    rows = [
        (e["id"], when(e["at"]), e["team"] or "-", e["user"], e["action"], _detail(e["detail"]))
        for e in found["entries"]
    ]
    header = ("id", "when", "team", "user", "action", "detail")
    output.result(found, lambda: show_list(rows, header, empty="The audit log is empty."))


def _detail(detail: dict[str, Any]) -> str:
    shown = detail | ({"files": [file["path"] for file in detail["files"]]} if "files" in detail else {})
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in shown.items())
    return one_line(" ".join(pairs), 200)
