"""`rsi admin queue` and `rsi admin abort`."""

import shlex
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.commands.admin.values import TIMEOUT, stated
from rsi_cli.output import say
from rsi_cli.render.run import fate, when
from rsi_cli.render.table import show_section, show_table
from rsi_core.text import count

if TYPE_CHECKING:
    from rsi_core.wire.administration import QueuesView

_POLL_SECONDS = 0.5
_SCOPES: tuple[Literal["team", "user", "batch"], ...] = ("team", "user", "batch")
_scope = options.stacked(
    click.argument(
        "queue", required=False, type=click.Choice(["probe", "edit", "adopt"], case_sensitive=False)
    ),
    click.option("--team", help="Only this team's work."),
    click.option("--user", help="Only this user's work."),
    click.option("--batch", type=lookup.BATCH, help="Only this batch of --team."),
)


@click.group()
def queue() -> None:
    """See, pause, drain, stop and resume one queue or all."""


@queue.command("list")
@_scope
def list_queues(**scope: Any) -> None:
    """Show depth, running steps, the oldest wait and workers."""
    _conclude(Client.connect().get("/admin/queues", **scope), None, None)


@queue.command()
@_scope
def pause(**scope: Any) -> None:
    """Start nothing new. Submissions wait."""
    view = Client.connect().post("/admin/queues/pause", stated(scope), repeatable=True)
    _conclude(view, "Paused. Running steps go on to their end.", _command("resume", scope))


@queue.command()
@_scope
@click.option("--timeout", type=TIMEOUT, help="Stop waiting after this long, such as 90s or 30m.")
def drain(timeout: float | None, **scope: Any) -> None:
    """Refuse new runs, and wait for the accepted ones."""
    client, started, told = Client.connect(), time.monotonic(), None
    view = client.post("/admin/queues/drain", stated(scope), repeatable=True)
    while (left := _left(view)) and (timeout is None or time.monotonic() - started < timeout):
        if left != told:
            output.progress(f"Draining: {(told := left)}.")
        client.pause(_POLL_SECONDS)
        view = client.get("/admin/queues", **scope)
        if not any(hold["mode"] == "draining" for hold in view["holds"]):
            break
    said = f"Not empty yet: {left}." if (left := _left(view)) else "Drained."
    afterwards = "rsi admin worker list" if _unserved(view) else _command("stop" if left else "resume", scope)
    _conclude(view | {"drained": not left}, said, afterwards)
    click.get_current_context().exit(1 if left else 0)


def _unserved(view: "QueuesView") -> list[str]:
    return [each["queue"] for each in view["queues"] if each["depth"] and not each["workers"]]


def _left(view: "QueuesView") -> str | None:
    running, ready = (sum(each[field] for each in view["queues"]) for field in ("running", "depth"))
    if not (running or ready or view["live_runs"]):
        return None
    held = any(hold["mode"] == "paused" for hold in view["holds"])
    unserved = _unserved(view)
    stuck = (
        f"; no worker takes {' or '.join(unserved)}" if unserved else "; some work is paused" if held else ""
    )
    return f"{count(view['live_runs'], 'run')}, {count(running, 'step')} running, {ready:,} waiting{stuck}"


@queue.command()
@_scope
@click.option("--cancel", is_flag=True, help="Abort the runs of the killed steps.")
@click.option("--waiting", is_flag=True, help="With --cancel, abort the runs that only wait, too.")
def stop(cancel: bool, waiting: bool, **scope: Any) -> None:
    """Kill running steps now, put them back, and pause."""
    if waiting and not cancel:
        raise click.UsageError("--waiting goes with --cancel.")
    view = Client.connect().post("/admin/queues/stop", stated(scope) | {"cancel": cancel, "waiting": waiting})
    aborted = f", aborted {count(view['aborted_runs'], 'run')}" if cancel else ", put them back"
    said = f"Killed {count(view['killed_steps'], 'step')}{aborted}, and paused {count(view['live_runs'], 'run')}."
    _conclude(view, said, _command("resume", scope))


@queue.command()
@_scope
def resume(**scope: Any) -> None:
    """Undo a pause, a drain or a stop."""
    view = Client.connect().post("/admin/queues/resume", stated(scope), repeatable=True)
    if wider := next(iter(view["holds"]), None):
        rest = {name: wider[name] for name in _SCOPES} | {"queue": scope["queue"]}
        return _conclude(
            view, "Resumed, but the holds above reach further, and still apply.", _command("resume", rest)
        )
    return _conclude(view, "Resumed.", "rsi admin queue list")


def _command(verb: str, scope: Mapping[str, object]) -> str:
    narrowing = [f"--{name}={scope[name]}" for name in _SCOPES if scope[name] is not None]
    return shlex.join(["rsi", "admin", "queue", verb, *filter(None, [str(scope["queue"] or "")]), *narrowing])


def _conclude(view: "QueuesView", said: str | None, next_command: str | None) -> None:
    def show() -> None:
        rows = (
            (q["queue"], q["depth"], q["running"], _wait(q["oldest_wait_seconds"]), q["workers"], q["slots"])
            for q in view["queues"]
        )
        show_table(rows, ("queue", "depth", "running", "oldest wait", "workers", "slots"))
        holds = (
            (h["queue"], h["mode"], *(h[name] or "all" for name in _SCOPES), h["by"], when(h["since"]))
            for h in view["holds"]
        )
        show_section(holds, ("queue", "hold", *_SCOPES, "by", "since"))
        if said:
            say(f"\n{said}")

    output.result({**view, "next": next_command}, show)


def _wait(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@click.command()
@click.argument("team")
@click.argument("run", type=lookup.NUMBER)
def abort(team: str, run: int) -> None:
    """Stop one run of any team."""
    found = Client.connect().post(f"/admin/teams/{quote(team, safe='')}/runs/{run}/abort", repeatable=True)
    output.result(found | {"next": "rsi admin spend"}, f"Run {run} of {team} {fate(found)}.")
