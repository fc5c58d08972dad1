"""`rsi admin token`."""

import click

from rsi_cli import output, terminal
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.commands.admin.values import DURATION
from rsi_cli.render.run import when
from rsi_cli.render.table import show_table
from rsi_core.text import count
from rsi_core.wire.views import ROLES


@click.group()
def token() -> None:
    """Create, list and revoke tokens."""


@token.command("list")
@click.option("--team", help="Only this team's.")
def list_tokens(team: str | None) -> None:
    """Show whose tokens there are. The tokens themselves are not stored."""
    found = Client.connect().get("/admin/tokens", team=team)
    rows = (
        (
            t["id"],
            t["team"],
            t["user"],
            t["role"],
            t["state"],
            when(t["expires"]) if t["expires"] else "never",
        )
        for t in found["tokens"]
    )
    output.result(found, lambda: show_table(rows, ("id", "team", "user", "role", "state", "expires")))


@token.command()
@click.argument("team")
@click.argument("user")
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), default="member", show_default=True)
@click.option("--expires", type=DURATION, default="90d", show_default=True, help="How long it lasts.")
def create(team: str, user: str, role: str, expires: float) -> None:
    """Create a token, and show it this once."""
    client = Client.connect()
    made = client.post("/admin/tokens", {"team": team, "user": user, "role": role, "days": expires / 86_400})
    about = f"Token {made['id']} for {made['user']}, {role} in {made['team']}, until {when(made['expires'])}."
    output.result(
        made | {"next": f"rsi login {client.url}"}, f"{about} It is shown only this once:\n{made['token']}"
    )


@token.command()
@click.argument("number", metavar="ID", type=lookup.NUMBER)
@click.option("--stop-runs/--keep-runs", default=None, help="What becomes of its live runs. Default: ask.")
def revoke(number: int, stop_runs: bool | None) -> None:
    """Revoke a token, and offer to stop its runs."""
    client = Client.connect()
    revoked = client.post(f"/admin/tokens/{number}/revoke", repeatable=True)
    live, aborted = revoked["live_runs"], 0
    if live and stop_runs is None and terminal.is_present():
        stop_runs = click.confirm(f"The token is revoked. Stop its {count(len(live), 'live run')}?", err=True)
    if live and stop_runs:
        live, aborted = [], client.post(f"/admin/tokens/{number}/abort", repeatable=True)["aborted_runs"]
    runs = f" Still going: {count(len(live), 'run')}." if live else ""
    if aborted:
        runs = f" Stopped {count(aborted, 'run')}."
    next_command = f"rsi admin token revoke {number} --stop-runs" if live else "rsi admin token list"
    output.result(
        revoked | {"live_runs": live, "aborted_runs": aborted, "next": next_command},
        f"Revoked token {number} of {revoked['user']}.{runs}",
    )
