"""`rsi schedule`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import forecasting, gathering, linting, submitting
from rsi_cli.commands import options
from rsi_cli.commands.bulk import bulk
from rsi_cli.commands.bulk.start import file_before_task
from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.comparison.wording import command as comparing
from rsi_core.errors import Refused, UsageError
from rsi_core.repositories import projects
from rsi_core.schedules import wording
from rsi_core.schedules.timing import Timing
from rsi_core.wire.schedules import COMMANDS, NewSchedule, ScheduleView

# The options of `rsi bulk` that are about folders, or about waiting for one batch.
_UNSCHEDULED = {"dry_run", "force", "detach", "strict", "json"}
_schedule_argument = click.argument("number", metavar="SCHEDULE", type=lookup.SCHEDULE)


class _Schedule(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            options.refuse_words("schedule", f"takes one of {', '.join(self.commands)}", args)
        return super().resolve_command(ctx, args)


@click.group(cls=_Schedule)
def schedule() -> None:
    """Have a shared cluster start a batch at set times."""


def _adding(kind: str) -> click.Command:
    """Like the command of `rsi bulk`, so that the two keep the same options."""
    model = bulk.commands[COMMANDS[kind]]
    timing = [
        click.Option(["--cron"], required=True, metavar="EXPRESSION", help="When, such as '0 3 * * MON'."),
        click.Option(
            ["--timezone"], default="UTC", show_default=True, metavar="ZONE", help="Such as Asia/Tokyo."
        ),
    ]
    return type(model)(
        model.name,
        params=[*timing, *(each for each in model.params if each.name not in _UNSCHEDULED)],
        callback=lambda **given: _add(kind, given),
        help=f"Run `rsi bulk {model.name}` on a list of URLs at each tick.",
    )


@schedule.group(commands=[_adding(kind) for kind in COMMANDS])
def add() -> None:
    """Add a schedule. It keeps the list and your settings as they are now."""


def _add(kind: str, given: dict[str, Any]) -> None:
    timing, file = Timing.parse(given["cron"], given["timezone"]), given.get("file") or file_before_task()
    client = _shared_cluster()
    new = None if kind == "lint" else submitting.prepare(kind, given.get("words", ()), given)
    rows = gathering.read_list(file, has_task=new is None or bool(new.task))
    for row in rows:
        if os.path.isdir(row.repo) or projects.normalise(row.repo) is None:
            raise UsageError(f"{row.repo} ({row.where}) is not a git URL. A schedule can fetch only those.")
    if new is None:
        new = linting.collect(client, rows)
    else:
        new, _ = submitting.collect(client, new, rows, force=False, trust=given["trust"])
    request = NewSchedule(cron=timing.cron, timezone=timing.zone, batch=new)
    if new.max_usd and not new.fake:
        forecasting.show_forecast(client, new, wait_if_busy=False)
    _conclude(client.post("/schedules", request.model_dump()), "Added")


def _shared_cluster() -> Client:
    if (client := Client.shared()) is None:
        raise Refused(wording.NOT_LOCAL)
    return client


def _conclude(changed: ScheduleView, verb: str) -> None:
    said = f"{verb} schedule {changed['schedule']}: {wording.work(changed)}."
    if changed["next_tick"]:
        said += f" It runs as {changed['user']}, next at {wording.outlook(changed)}."
    else:
        said += " A batch that it has started goes on."
    if changed["obstacle"]:
        said += f"\nwarning: a tick would be skipped now. {changed['obstacle']}"
    name = changed["schedule"]
    next_command = f"rsi schedule resume {name}" if changed["state"] == "paused" else "rsi schedule list"
    output.result({**changed, "schedules": [changed], "next": next_command}, said)


@schedule.command("list")
def list_schedules() -> None:
    """Show the team's schedules, and what became of their latest ticks."""
    if (client := Client.shared()) is None:
        output.result({"schedules": [], "next": None}, wording.NOT_LOCAL)
        return
    found: list[ScheduleView] = client.get("/schedules")["schedules"]
    output.result({"schedules": found, "next": _next_command(found)}, lambda: _show(found))


def _show(found: Sequence[ScheduleView]) -> None:
    for each in found:
        say(f"{each['schedule']}  {wording.work(each)}", bold=True)
        say(f"    {each['cron']} in {each['timezone']}, as {each['user']}")
        warning = f"would be skipped now: {each['obstacle']}" if each["obstacle"] else "next"
        rows = [("  ", wording.outlook(each), warning if each["next_tick"] else "")]
        show_table(
            rows + [("  ", wording.moment(each, tick["due"]), wording.fate(tick)) for tick in each["ticks"]]
        )
        say()
    if not found:
        say("Your team has no schedule.")


def _next_command(found: Sequence[ScheduleView]) -> str:
    """It leads to a schedule's last batch: one that was worse, if there is one."""
    lasts = [
        last for each in found if (last := next((tick for tick in each["ticks"] if tick["batch"]), None))
    ]
    for tick in lasts:
        if tick["batch"] and tick["worse_than"]:
            return comparing(tick["batch"], tick["worse_than"])
    return f"rsi bulk report {lasts[0]['batch']}" if lasts else "rsi schedule add --help"


def _change(number: int, action: str, verb: str) -> None:
    _conclude(_shared_cluster().post(f"/schedules/{number}/{action}", repeatable=True), verb)


@schedule.command()
@_schedule_argument
def pause(number: int) -> None:
    """Start no batch until it is resumed."""
    _change(number, "pause", "Paused")


@schedule.command()
@_schedule_argument
def resume(number: int) -> None:
    """Go on from its next tick, with the rights of your token."""
    _change(number, "resume", "Resumed")


@schedule.command()
@_schedule_argument
def remove(number: int) -> None:
    """Remove a schedule. Its batches stay."""
    _change(number, "remove", "Removed")
