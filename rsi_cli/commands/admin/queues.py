"""`rsi admin queue` and `rsi admin abort`."""

import shlex
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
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
from rsi_core.runs import holds
from rsi_core.text import count

if TYPE_CHECKING:
    from rsi_core.wire.administration import HoldGroup, QueuesView

_POLL_SECONDS = 0.5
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
    for replaced in (lifted := view["lifted"]):
        output.progress(holds.replaced_by_drain(replaced))
    while (left := holds.left(view["remaining"])) and _is_closed(view, scope):
        if timeout is not None and time.monotonic() - started >= timeout:
            break
        if left != told:
            output.progress(f"Draining: {(told := left)}")
        client.pause(_POLL_SECONDS)
        view = client.get("/admin/queues", **scope)
    closed = _is_closed(view, scope)
    said = (
        holds.progress(view["remaining"])
        if closed
        else "The drain was lifted, so new work is accepted again."
    )
    if any(each["depth"] and not each["workers"] for each in view["queues"]):
        afterwards = "rsi admin worker list"
    elif not closed or view["remaining"]["waiting"]:
        afterwards = "rsi admin queue list"
    else:
        afterwards = _command("stop" if left else "resume", scope)
    drained = closed and not left
    _conclude(view | {"drained": drained, "lifted": lifted}, said, afterwards)
    click.get_current_context().exit(0 if drained else 1)


def _reaching(view: "QueuesView", scope: Mapping[str, object]) -> list["HoldGroup"]:
    """The holds for everyone whom the scope is for. The view has none for other teams, users or batches."""
    unstated = [name for name in holds.NARROWINGS if scope[name] is None]
    return [hold for hold in view["hold_groups"] if not any(map(hold.get, unstated))]


def _is_closed(view: "QueuesView", scope: Mapping[str, object]) -> bool:
    closed = {
        queue for hold in _reaching(view, scope) if hold["mode"] == "draining" for queue in hold["queues"]
    }
    return closed.issuperset([scope["queue"]] if scope["queue"] else holds.DRAINED_TOGETHER)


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
@click.option("--exact", is_flag=True, help="Leave narrower pauses and drains, such as one team's.")
def resume(exact: bool, **scope: Any) -> None:
    """Undo a pause, a drain or a stop."""
    view = Client.connect().post("/admin/queues/resume", stated(scope) | {"exact": exact}, repeatable=True)
    lifted = " and ".join(map(holds.name, view["lifted"]))
    said = f"Lifted {lifted}." if lifted else "There was nothing to lift."
    if view["hold_groups"]:
        said += " The holds above still apply."
    wider = next(iter(_reaching(view, scope)), None)
    _conclude(
        view,
        said,
        _command("resume", {**wider, "queue": scope["queue"]}) if wider else "rsi admin queue list",
    )


def _command(verb: str, scope: Mapping[str, object]) -> str:
    narrowing = [f"--{name}={scope[name]}" for name in holds.NARROWINGS if scope[name] is not None]
    words = [verb, scope["queue"], *narrowing, "--exact" if verb == "resume" else None]
    return shlex.join(["rsi", "admin", "queue", *(str(word) for word in words if word)])


def _conclude(view: "QueuesView", said: str | None, next_command: str | None) -> None:
    def show() -> None:
        rows = (
            (q["queue"], q["depth"], q["running"], _wait(q["oldest_wait_seconds"]), q["workers"], q["slots"])
            for q in view["queues"]
        )
        show_table(rows, ("queue", "depth", "running", "oldest wait", "workers", "slots"))
        held = view["hold_groups"]
        show_section(
            (
                (holds.subject(h), holds.state(h), ", ".join(h["by"]), when(h["since"]), _now(h, held))
                for h in held
            ),
            ("held back", "state", "by", "since", "now"),
        )
        if said:
            say(f"\n{said}")

    output.result({**view, "next": next_command}, show)


def _now(hold: "HoldGroup", others: list["HoldGroup"]) -> str:
    return holds.effect(hold, others) + (
        f"\n{holds.progress(hold['remaining'])}" if hold["remaining"] else ""
    )


def _wait(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@click.command()
@click.argument("team")
@click.argument("run", type=lookup.NUMBER)
def abort(team: str, run: int) -> None:
    """Stop one run of any team."""
    found = Client.connect().post(f"/admin/teams/{quote(team, safe='')}/runs/{run}/abort", repeatable=True)
    output.result(found | {"next": "rsi admin spend"}, f"Run {run} of {team} {fate(found)}.")
