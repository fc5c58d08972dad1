"""`rsi admin worker`."""

from typing import Any

import click

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.render.table import show_list


@click.group()
def worker() -> None:
    """See, drain and resume workers."""


@worker.command("list")
def list_workers() -> None:
    """Show each worker process."""
    _conclude(Client.connect().get("/admin/workers"), None)


@worker.command()
@click.argument("name")
def drain(name: str) -> None:
    """Have a worker finish its steps and take no more."""
    found = Client.connect().post("/admin/workers/drain", {"name": name}, repeatable=True)
    _conclude(found, "rsi admin worker list")


@worker.command()
@click.argument("name")
def resume(name: str) -> None:
    """Let a drained worker take steps again."""
    found = Client.connect().post("/admin/workers/resume", {"name": name}, repeatable=True)
    _conclude(found, "rsi admin queue list")


def _conclude(found: dict[str, Any], next_command: str | None) -> None:
    rows = [
        (
            each["name"],
            each["state"],
            ",".join(each["queues"]),
            f"{each['running']} of {each['slots']}",
            "yes" if each["sandbox"] else "no",
            f"{each['seen_seconds_ago']:.0f} s ago",
        )
        for each in found["workers"]
    ]
    header = ("worker", "state", "queues", "running", "sandbox", "seen")
    output.result(
        found | {"next": next_command},
        lambda: show_list(rows, header, empty="There is no worker. `rsi worker` starts one."),
    )
