"""`rsi admin team`."""

import math
from typing import Any
from urllib.parse import quote

import click

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.commands.admin.values import NAMES, Limit, stated
from rsi_cli.render.table import show_table
from rsi_core.text import dollars, storage_use
from rsi_core.trials.requirements import PHRASES, REQUIREMENTS

_NEEDS = {"second_person": "a second person", "require_better": "a trial"}
_with_policy = options.stacked(
    click.argument("name"),
    click.option("--slots", type=Limit(int), help="How many of its steps may run at once."),
    click.option("--monthly-usd", type=Limit(float), help="What it may spend in a calendar month."),
    click.option(
        "--storage-mb", type=Limit(int), help="How many MiB of snapshots and evidence it may store."
    ),
    click.option("--models", type=NAMES, help="Connections, or patterns for connection/model. At first: *."),
    click.option("--git-hosts", type=NAMES, help="The hosts that --repo may name. At first: none."),
    click.option(
        "--trusted-repos", type=NAMES, help="Patterns for host/path that need no --trust. At first: none."
    ),
    click.option(
        "--second-person/--no-second-person",
        default=None,
        help="Whether a submitter may not approve their own run.",
    ),
    click.option(
        "--require-better/--no-require-better",
        default=None,
        help="Whether a change must win a trial before it is adopted.",
    ),
    click.option(
        "--require-trial",
        type=click.Choice([*REQUIREMENTS, "none"], case_sensitive=False),
        # As for a limit, infinity stands for `none`.
        callback=lambda _context, _option, value: math.inf if value == "none" else value,
        help="What a trial must show of a change before it is adopted.",
    ),
)


@click.group()
def team() -> None:
    """Create teams, and decide what each may use."""


@team.command("list")
def list_teams() -> None:
    """Show each team's limits, and its use of them."""
    found = Client.connect().get("/admin/teams")
    output.result(found, lambda: _show(found["teams"]))


@team.command()
@_with_policy
def create(**given: Any) -> None:
    """Create a team."""
    made = Client.connect().post("/admin/teams", stated(given))
    output.result(made | {"next": f"rsi admin token create {made['team']} USER"}, lambda: _show([made]))


@team.command("set")
@_with_policy
def set_policy(name: str, **given: Any) -> None:
    """Change a team's limits. They bind its next step and its next model call."""
    if not stated(given):
        raise click.UsageError("Name at least one thing to set.")
    changed = Client.connect().post(f"/admin/teams/{quote(name, safe='')}", stated(given), repeatable=True)
    output.result(changed | {"next": "rsi admin team list"}, lambda: _show([changed]))


def _needs(policy: dict[str, Any]) -> list[str]:
    needs = [need for key, need in _NEEDS.items() if policy[key]]
    return [*needs, f"a trial: {PHRASES[shown]}"] if (shown := policy.get("require_trial")) else needs


def _show(teams: list[dict[str, Any]]) -> None:
    rows = (
        (
            each["team"],
            f"{each['running']}{'' if each['slots'] is None else ' of ' + str(each['slots'])}",
            dollars(each["spent_usd"])
            + ("" if each["monthly_usd"] is None else f" of {dollars(each['monthly_usd'])}"),
            storage_use(each["stored_bytes"], each["storage_mb"]),
            " and ".join(_needs(each)) or "a maintainer",
            ",".join(each["models"]) or "none",
            ",".join(each["git_hosts"]) or "none",
            ",".join(each["trusted_repos"]) or "none",
        )
        for each in teams
    )
    show_table(
        rows, ("team", "slots", "this month", "storage", "adoption needs", "models", "git hosts", "trusted")
    )
