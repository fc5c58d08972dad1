"""`rsi bulk probe`, `start`, `suite` and `evolve`."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import click

from rsi_cli.bulk import submitting
from rsi_cli.commands import options
from rsi_cli.commands.bulk.batch import conclude, follow_or_stop, require_waiting, strict

_shared = options.stacked(
    click.option("--max-usd", type=float, help="The cap for the whole batch."),
    click.option(
        "--repo-max-usd", type=float, help="The cap for each repository. A trusted one may set its own."
    ),
    click.option("--max-minutes", type=float, help="The time for each. A trusted one may set its own."),
    click.option("--verifier", metavar="COMMAND", help="For each repository that sets none."),
    click.option("--setup", metavar="COMMAND", help="For each repository that sets none."),
    options.host_of_each,
    options.model,
    options.fake,
    click.option("--dry-run", is_flag=True, help="Only check access, and show the most that it can cost."),
    options.trust,
    options.force,
    options.detach,
    strict,
)
_of_task = options.stacked(options.k, click.argument("words", nargs=-1, metavar="FILE [TASK]..."))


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
    return click.command(cls=_FileThenTask)(_shared(_of_task(function)))


@_submitting
def probe(**given: Any) -> None:
    """Probe each repository of a list.

    FILE holds git URLs or folders, a CSV with a `repo` column, or the JSON of `gh repo list`. `-` is standard input.
    """
    _see_through("probe", file_before_task(), given["words"], given)


@_submitting
@options.mode
def start(**given: Any) -> None:
    """Run the whole loop on each, and leave the candidates pending."""
    _see_through("loop", file_before_task(), given["words"], given)


@click.command()
@click.argument("file")
@options.rollouts_of_search
@options.editor_model
@_shared
def evolve(file: str, **given: Any) -> None:
    """Run `rsi evolve` on each repository of a list, and leave the results pending."""
    _see_through("evolve", file, (), given)


class _SuiteRun(click.Command):
    """The word `run` may follow, as in `rsi suite run`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(
            ctx, args[1:] if args[:1] == ["run"] and not os.path.isfile("run") else args
        )


@click.command(cls=_SuiteRun)
@click.argument("file")
@options.repeats
@_shared
def suite(file: str, **given: Any) -> None:
    """Run `rsi suite run` on each repository of a list, with its own suite."""
    _see_through("score", file, (), given)


def file_before_task() -> str:
    if (file := click.get_current_context().meta.get("rsi.file")) is None:
        raise click.UsageError("Name the FILE that lists the repositories, and then the task.")
    return str(file)


def _see_through(kind: str, file: str, words: Sequence[str], given: dict[str, Any]) -> None:
    require_waiting(strict=given["strict"], detach=given["detach"])
    client, batch, forecast = submitting.submit(kind, file, words, given)
    if given["dry_run"]:
        return submitting.conclude_dry_run(client, follow_or_stop(client, batch), forecast)
    last = batch if given["detach"] else follow_or_stop(client, batch)
    return conclude(last, waited=not given["detach"], strict=given["strict"], forecast=forecast)
