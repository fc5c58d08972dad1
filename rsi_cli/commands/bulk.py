"""`rsi bulk`."""

from collections.abc import Callable
from contextlib import chdir, nullcontext
from typing import Any

import click

from rsi_cli import output
from rsi_cli.adoption import gate
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import following, submitting
from rsi_cli.bulk import report as reports
from rsi_cli.commands import options
from rsi_cli.render.run import show_delivered
from rsi_core.errors import Forbidden, RsiError, Unreachable
from rsi_core.text import count
from rsi_core.wire.batches import BatchView
from rsi_core.wire.views import AdoptionView

_batch_argument = click.argument("batch", type=lookup.BATCH, required=False)
_shared = options.stacked(
    click.option("--max-usd", type=float, help="The cap for the whole batch."),
    click.option(
        "--repo-max-usd", type=float, help="The cap for each repository. A trusted one may set its own."
    ),
    click.option("--max-minutes", type=float, help="The time for each. A trusted one may set its own."),
    click.option("--verifier", metavar="COMMAND", help="For each repository that sets none."),
    click.option("--setup", metavar="COMMAND", help="For each repository that sets none."),
    options.k,
    options.host_of_each,
    options.model,
    options.fake,
    click.option("--dry-run", is_flag=True, help="Only check access, and show the most that it can cost."),
    options.trust,
    options.force,
    options.detach,
    click.argument("words", nargs=-1, metavar="FILE [TASK]..."),
)


@click.group()
def bulk() -> None:
    """Run one task on many repositories."""


class _FileThenTask(click.Command):
    """Options may come before and after FILE, and end where the task begins."""

    allow_interspersed_args = False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = self.make_parser(ctx).parse_args(list(args))[0].get("words")
        if isinstance(words, tuple) and words:
            args = list(args)
            ctx.meta["rsi.file"] = args.pop(-len(words))
        return super().parse_args(ctx, args)


def _submitting(function: Callable[..., None]) -> click.Command:
    return bulk.command(cls=_FileThenTask)(_shared(function))


@_submitting
def probe(**given: Any) -> None:
    """Probe each repository of a list.

    FILE holds git URLs or folders, a CSV with a `repo` column, or the JSON of `gh repo list`. `-` is standard input.
    """
    _run("probe", given)


@_submitting
@options.mode
def start(**given: Any) -> None:
    """Run the whole loop on each, and leave the candidates pending."""
    _run("loop", given)


def _run(kind: str, given: dict[str, Any]) -> None:
    if (file := click.get_current_context().meta.get("rsi.file")) is None:
        raise click.UsageError("Name the FILE that lists the repositories, and then the task.")
    client, batch, forecast = submitting.submit(kind, file, given["words"], given)
    if given["dry_run"]:
        return submitting.conclude_dry_run(client, _follow_or_stop(client, batch), forecast)
    last = batch if given["detach"] else _follow_or_stop(client, batch)
    return _conclude(last, waited=not given["detach"], forecast=forecast)


def _follow_or_stop(client: Client, batch: BatchView) -> BatchView:
    try:
        return following.follow(client, batch)
    except KeyboardInterrupt:
        output.progress("Stopping the batch.")
        stopped: BatchView = client.post(f"{following.path(batch)}/stop", repeatable=True)
        return stopped


def _conclude(batch: BatchView, *, waited: bool = False, **more: object) -> None:
    """A batch that was waited for exits 1 if it was cut short or all of it failed, but not for some failures."""
    output.result({**batch, **more}, following.summary(batch))
    counts = batch["counts"]
    if waited and (counts.keys() & {"aborted", "aborted_budget"} or counts.keys() == {"failed"}):
        click.get_current_context().exit(1)


def _find(number: int | None) -> tuple[Client, BatchView]:
    client = Client.connect()
    return client, client.get(f"/batches/{'latest' if number is None else number}")


@bulk.command()
@_batch_argument
@click.option("--watch", is_flag=True, help="Follow it to its end. Ctrl-C only leaves.")
def status(batch: int | None, watch: bool) -> None:
    """Show a batch's counts, spend and time left. Default: your latest."""
    client, found = _find(batch)
    try:
        _conclude(following.follow(client, found) if watch else found, waited=watch)
    except KeyboardInterrupt:
        _conclude(client.get(following.path(found)))


@bulk.command()
@_batch_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "markdown"], case_sensitive=False),
    default="table",
)
@click.option("--friction", is_flag=True, help="As CSV, give the friction in place of the repositories.")
def report(batch: int | None, form: str, friction: bool) -> None:
    """Show each repository's result, and the friction that recurs."""
    if friction and form != "csv":
        raise click.UsageError("--friction goes with --format csv. The other formats hold it anyway.")
    if form == "json":
        output.use_json()
    client, found = _find(batch)
    whole = following.report(client, found)
    rows = whole["friction"] if friction else whole["repositories"]
    fields = reports.FRICTION_FIELDS if friction else reports.REPOSITORY_FIELDS
    shows = {"csv": lambda: reports.show_csv(rows, fields), "markdown": lambda: reports.show_markdown(whole)}
    output.result({**whole, "next": None}, shows.get(form, lambda: reports.show(whole)))


@bulk.command()
@_batch_argument
def stop(batch: int | None) -> None:
    """Abort the runs of a batch that have not ended."""
    client, found = _find(batch)
    _conclude(client.post(f"{following.path(found)}/stop", repeatable=True))


@bulk.command()
@_batch_argument
@click.option("--max-usd", type=float, help="Raise the batch's cap, and resume the runs that it ended, too.")
@click.option("--stopped", is_flag=True, help="Resume the runs that were stopped, too.")
@options.detach
def retry(batch: int | None, max_usd: float | None, stopped: bool, detach: bool) -> None:
    """Resume the runs of a batch that errored."""
    client, found = _find(batch)
    if not found["fake"]:
        client.require_sandbox()
    body = {"max_usd": max_usd, "stopped": stopped, "handoff": client.handoff()}
    again = client.post(f"{following.path(found)}/retry", body)
    output.progress(f"Resumed {count(again['retried'], 'run')}.")
    if again["counts"].get("failed") and not again["retried"]:
        output.progress("What failed cannot be resumed, and needs a new batch. `rsi bulk report` says why.")
    _conclude(
        again if detach else _follow_or_stop(client, again), waited=not detach, retried=again["retried"]
    )


@bulk.command()
@_batch_argument
@options.yes
@options.force
def adopt(batch: int | None, yes: bool, force: bool) -> None:
    """Review a batch's pending candidates in turn. A refused one does not stop the rest."""
    client, found = _find(batch)
    rows = [row for row in following.report(client, found)["repositories"] if row["outcome"] == "pending"]
    adopted: list[AdoptionView] = []
    refused, held = [], []
    for position, row in enumerate(rows, 1):
        output.progress(f"\n[{position} of {len(rows)}] {row['repo']}, run {row['run']}")
        assert row["run"] is not None
        run = lookup.run(client, int(row["run"]))
        try:
            with nullcontext() if run["repo"] else chdir(row["repo"]):
                decision = gate.decide(client, run, {}, yes=yes and not run["hold"], force=force)
        except (Forbidden, Unreachable):
            raise
        except (RsiError, OSError) as error:
            output.progress(f"It stays pending: {error}")
            refused.append({"repo": row["repo"], "run": row["run"], "message": str(error)})
            continue
        if decision.adoption:
            show_delivered(decision.adoption)
        if run["hold"] and not decision.adoption:
            output.progress(f"It stays pending, because {run['hold']}.")
            held.append({"repo": row["repo"], "run": row["run"], "hold": run["hold"]})
        adopted += filter(None, [decision.adoption])
        if decision.interrupted:
            break
    _conclude(client.get(following.path(found)), adoptions=adopted, refused=refused, held=held)
    click.get_current_context().exit(3 if refused else 0)
