"""Having a worker compare the ledger with a project's remote, and waiting for it."""

import math
import time
from collections.abc import Iterable

import click

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_core.errors import UsageError
from rsi_core.wire.views import AdoptionView, Delivery, PullRequestView

_TIMEOUT_SECONDS = 15
OPENING_SECONDS = 60


def catch_up(client: Client, project: str, *, merges: bool) -> bool:
    """Have a worker fetch the remote, to see whether pushes arrived or were merged. False if none was in doubt."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    checks = _begin(client, project, merges=merges)
    _await(client, checks, deadline)
    return bool(checks)


def catch_up_on_all(client: Client, projects: Iterable[str]) -> None:
    """Workers look at these projects' branches and pull requests side by side, however long that takes."""
    _await(client, [check for each in projects for check in _begin(client, each, merges=True)], math.inf)


def _begin(client: Client, project: str, *, merges: bool) -> list[Delivery]:
    request = {"project": project, "merges": merges, "handoff": client.handoff()}
    checks: list[Delivery] = client.post("/adoptions/tracking", request)["steps"]
    return checks


def _await(client: Client, checks: Iterable[Delivery], deadline: float) -> None:
    for check in checks:
        path = f"/runs/{check['run']}/steps/{check['step']}"
        while (state := client.get(path)["state"]) in ("ready", "running") and time.monotonic() < deadline:
            client.pause(0.1)
        if state != "done":
            output.progress(
                f"note: could not find out from the remote what became of adoption {check['adoption']}"
            )


def require_remote(repo: str | None) -> None:
    if repo is None:
        raise UsageError(
            "--pr needs a run on a git URL, which `--repo URL` starts. "
            "In a checkout, the files are written to your working tree, and you commit them."
        )


def ask_for_pull_request(client: Client, adoption: AdoptionView) -> AdoptionView:
    """Unless it has one, or is about to."""
    if adoption["branch"] and (adoption["pr"] is None or adoption["pr"]["state"] == "failed"):
        path = f"/adoptions/{adoption['adoption']}/pull-request"
        adoption = client.post(path, {"handoff": client.handoff()}, repeatable=True)
    return adoption


def with_pull_request(client: Client, adoption: AdoptionView) -> AdoptionView:
    """Wait until it is open, has failed, or is delayed by a rate limit."""
    adoption, deadline = ask_for_pull_request(client, adoption), time.monotonic() + OPENING_SECONDS
    while adoption["pr"] and adoption["pr"]["state"] == "opening" and time.monotonic() < deadline:
        client.pause(0.2)
        adoption = client.get(f"/adoptions/{adoption['adoption']}")
    return adoption


def exit_if_unopened(asked_for: Iterable[PullRequestView | None]) -> None:
    if any(pr and pr["state"] == "failed" for pr in asked_for):
        click.get_current_context().exit(1)
