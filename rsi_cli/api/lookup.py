"""Finding the run that a command means, and offering names to the shell's completion."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal

import click

from rsi_cli.api.client import Client
from rsi_cli.project import location
from rsi_core.errors import RsiError
from rsi_core.wire.views import ProjectView, RunView

NUMBER = click.IntRange(0, 2**63 - 1)
NUMBER.name = "number"


class _Lettered(click.ParamType[int]):
    """A number, which may follow the first letter of what it counts."""

    def __init__(self, name: str) -> None:
        self.name = name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not (found := re.fullmatch(f"{self.name[0]}?([0-9]{{1,9}})", str(value).lower())):
            self.fail(f"{value!r} is not a {self.name}, such as {self.name[0]}3.", param, ctx)
        return int(found[1])


BATCH, SCHEDULE = _Lettered("batch"), _Lettered("schedule")


def project_if_used(key: str) -> ProjectView | None:
    """None also if the cluster cannot be asked. The commands that need it report that themselves."""
    with suppress(RsiError):
        return client.get("/project", project=key) if (client := Client.if_used()) else None
    return None


def run(client: Client, number: int | None, prefer: Literal["live", "loop"] | None = None) -> RunView:
    """The run with that number, or else this project's latest."""
    latest = {"project": location.find().key, "prefer": prefer} if number is None else {}
    found: RunView = client.get(f"/runs/{'latest' if latest else number}", **latest)
    return found


def _completion(
    names: Callable[[Client, click.Context], Iterable[str]],
) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
        # A press of Tab starts no cluster, and shows no error.
        try:
            client = Client.if_running()
            return [name for name in names(client, context) if name.startswith(begun)] if client else []
        except Exception:
            return []

    return complete


@_completion
def complete_runs(client: Client, _context: click.Context) -> Iterable[str]:
    return [found["run"] for found in client.get("/runs", project=location.find().key)["runs"]]


@_completion
def complete_labels(client: Client, context: click.Context) -> Iterable[str]:
    found = run(client, context.params.get("run"), prefer="loop")
    edited = [probe["label"] for probe in found["probes"] if probe["role"] != "reference"]
    if found["offers"] and context.command.name == "adopt":
        return [*found["candidates"], "all"]
    return edited if edited and context.command.name == "diff" else found["candidates"]


@_completion
def complete_evidence(client: Client, context: click.Context) -> Iterable[str]:
    return list(client.get(f"/runs/{context.params['run']}/evidence")["names"])


@_completion
def complete_entries(client: Client, _context: click.Context) -> Iterable[str]:
    adoptions = client.get("/adoptions", project=location.find().key)["adoptions"]
    return sorted({adoption["entry"] for adoption in adoptions})


@_completion
def complete_domains(client: Client, _context: click.Context) -> Iterable[str]:
    return sorted({entry["entry"].partition("/")[0] for entry in client.get("/library")["entries"]})
