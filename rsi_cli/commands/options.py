"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

import rsi_hosts
from rsi_cli.api import lookup
from rsi_cli.project.host import Need, state
from rsi_core.limits import MAX_ROLLOUTS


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


host, host_of_each, host_to_read = _host("runs"), _host("runs_many"), _host("reads")
host_of_demo = _host("runs", rsi_hosts.DEFAULT)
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
k = click.option("--k", type=int, help="How many probes and proposals of each kind, from 1 to 8.")
mode = click.option(
    "--mode", type=click.Choice(["parallel", "sequential"], case_sensitive=False), help="How rounds follow."
)
model = click.option("--model", metavar="P/M", help="The model for the agent and the editors.")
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
    default=100,
    show_default=True,
    help="The most rollouts that the trial counts, two to a pair.",
)
domain = click.option("--domain", shell_complete=lookup.complete_domains, help="The library's domain to use.")
