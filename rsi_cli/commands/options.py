"""Options that several commands share."""

import shlex
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NoReturn

import click

import rsi_hosts
from rsi_cli.api import lookup
from rsi_cli.project.host import Need, state
from rsi_core.errors import UsageError
from rsi_core.limits import DEFAULT_ROLLOUTS, MAX_ROLLOUTS, SEARCH_ROLLOUTS
from rsi_core.pruning import places
from rsi_core.trials.requirements import MARGIN, MAX_MARGIN, MIN_MARGIN


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Several options as one decorator, in the order of the help."""
    return lambda function: reduce(lambda made, decorate: decorate(made), reversed(decorators), function)


def _host(need: Need, default: str = "the project's") -> Callable[[Any], Any]:
    def remember(_context: click.Context, _option: click.Parameter, name: str | None) -> None:
        state().flag, state().need = name, need

    return click.option(
        "--host",
        type=click.Choice(list(rsi_hosts.HOSTS), case_sensitive=False),
        expose_value=False,
        callback=remember,
        help=f"The agent program. Default: {default}.",
    )


def _share(_context: click.Context, _option: click.Parameter, points: float | None) -> float | None:
    if points is not None and not MIN_MARGIN <= points / 100 <= MAX_MARGIN:
        raise click.BadParameter(
            f"give points of pass rate, from {100 * MIN_MARGIN:g} to {100 * MAX_MARGIN:g}."
        )
    return None if points is None else points / 100


def refuse_words(verb: str, does: str, words: Sequence[str]) -> NoReturn:
    raise UsageError(f"`rsi {verb}` {does}. If this is a task, run `rsi start {shlex.join([verb, *words])}`.")


def no_words(verb: str, does: str) -> Callable[[Any], Any]:
    """For a command whose name could begin a task."""

    def refuse(_context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]) -> None:
        if words:
            refuse_words(verb, does, words)

    return click.argument("words", metavar="", nargs=-1, expose_value=False, callback=refuse)


host, host_of_each, host_to_read = _host("runs"), _host("runs_many"), _host("reads")
host_of_demo = _host("runs", rsi_hosts.DEFAULT)
pr = click.option("--pr", is_flag=True, help="Open a pull request for the branch that is pushed.")
run_argument = click.argument("run", type=lookup.NUMBER, required=False, shell_complete=lookup.complete_runs)
run_option = click.option(
    "--run", type=lookup.NUMBER, shell_complete=lookup.complete_runs, help="Which run. Default: the latest."
)
max_usd = click.option("--max-usd", type=float, help="End the run when it has spent this many dollars.")
max_minutes = click.option("--max-minutes", type=float, help="End the run when it has worked this long.")
detach = click.option("--detach", is_flag=True, help="Return at once, and leave the run to the cluster.")
queue = click.option("--queue", is_flag=True, help="If the project is locked, wait for it.")
yes = click.option("--yes", is_flag=True, help="Adopt without asking.")
force = click.option("--force", is_flag=True, help="Go on although the working tree has uncommitted changes.")
keep = click.option(
    "--keep",
    metavar="PATH:LINE",
    multiple=True,
    callback=lambda _context, _option, typed: places.parse(typed),
    help="Keep this part, which `rsi prune` would cut. It can be repeated.",
)
k = click.option("--k", type=int, help="How many probes and proposals of each kind, from 1 to 8.")
mode = click.option(
    "--mode", type=click.Choice(["parallel", "sequential"], case_sensitive=False), help="How rounds follow."
)
model = click.option("--model", metavar="P/M", help="The model for the agent and the editors.")
editor_model = click.option(
    "--editor-model", metavar="P/M", help="Another model for the editors, such as a stronger one."
)
fake = click.option("--fake", is_flag=True, help="Use the built-in fake agent, which calls no model.")
trust = click.option(
    "--trust", is_flag=True, help="Let a repository named by URL use its own settings and your credentials."
)
markdown = click.option("--markdown", is_flag=True, help="Print Markdown.")
suite = click.option(
    "--suite",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Default: .rsi/suite.toml, or rsi-suite.toml in the host's folder.",
)
max_rollouts = click.option(
    "--max-rollouts",
    type=click.IntRange(2, MAX_ROLLOUTS),
    default=DEFAULT_ROLLOUTS,
    show_default=True,
    help="The most rollouts that the trial counts, two to a pair.",
)
rollouts_of_search = click.option(
    "--max-rollouts",
    type=click.IntRange(2, MAX_ROLLOUTS),
    default=SEARCH_ROLLOUTS,
    show_default=True,
    help="The most rollouts that count, with those of the closing trial.",
)
repeats = click.option(
    "--repeats", type=click.IntRange(min=1), default=1, show_default=True, help="Rollouts of each task."
)
margin = click.option(
    "--margin",
    type=float,
    metavar="POINTS",
    callback=_share,
    help=f"The loss of pass rate that no-worse rules out. Default: {100 * MARGIN:g}.",
)
domain = click.option("--domain", shell_complete=lookup.complete_domains, help="The library's domain to use.")
of_rollouts = stacked(host, model, max_usd, max_minutes, fake, force, detach)
