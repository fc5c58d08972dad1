"""`rsi login` and `rsi logout`."""

import os
import re
import sys
from pathlib import Path

import click

from rsi_cli import output
from rsi_cli.api import saved_login
from rsi_cli.api.client import Client
from rsi_cli.cluster.address_file import Address
from rsi_core.errors import NotFound, Unauthorized, UsageError


@click.command()
@click.argument("url")
def login(url: str) -> None:
    """Use a shared cluster from now on.

    The token comes from RSI_TOKEN, else from a prompt or standard input.
    """
    url = url.strip().rstrip("/") if "://" in url else f"https://{url.strip().rstrip('/')}"
    if not re.fullmatch(r"(?i)https?://[^/@\s?#]+(/[^\s?#]*)?", url):
        raise UsageError("The address should look like https://HOST or http://HOST:PORT.")
    if re.match(r"(?i)http://(?!(localhost|127\.0\.0\.1|\[::1\])([:/]|$))", url):
        output.progress("note: over http://, anyone on the network can read the token and your code")
    client = Client(url, _token(), local=False)
    try:
        me = client.get("/me")
    except NotFound:
        raise UsageError(
            f"{url} is a page of the cluster. Leave out the end, such as /v1 or /docs."
        ) from None
    except Unauthorized as error:
        source = " It came from RSI_TOKEN." if os.environ.get("RSI_TOKEN", "").strip() else ""
        # The rest of the cluster's answer advises logging in.
        fault = str(error).partition(". ")[0]
        raise Unauthorized(f"{fault}.{source} An admin makes one with `rsi admin token create`.") from None
    saved_login.save(Address(client.url, client.token))
    if os.environ.get("RSI_URL", url).rstrip("/") not in (url, ""):
        output.progress("note: RSI_URL is set, and overrides this login")
    until = f", until {me['expires'][:10]}" if me["expires"] else ""
    output.result(
        {"url": url, **me, "next": _next_command(me["role"])},
        f"Logged in to {url} as {me['user']}, {me['role']} in the team {me['team']}{until}.",
    )


def _next_command(role: str) -> str:
    if role == "admin":
        return "rsi admin team list"
    # `rsi doctor` needs a project.
    in_checkout = any(os.path.exists(folder / ".git") for folder in (Path.cwd(), *Path.cwd().parents))
    return "rsi doctor" if in_checkout else "rsi bulk --help"


def _token() -> str:
    if not (token := os.environ.get("RSI_TOKEN", "").strip()):
        asked = sys.stdin.isatty()
        token = click.prompt("Token", hide_input=True, err=True) if asked else sys.stdin.read(4096)
    if not (token := token.strip("\ufeff \t\r\n")):
        raise UsageError(
            "No token was given. Ask an admin for one, and put it on standard input or in RSI_TOKEN."
        )
    return token


@click.command()
def logout() -> None:
    """Forget the login, and go back to the local cluster."""
    was = saved_login.path().exists()
    saved_login.path().unlink(missing_ok=True)
    said = "Logged out. The token stays valid until an admin revokes it." if was else "There was no login."
    output.result({"logged_out": was, "next": "rsi"}, said)
