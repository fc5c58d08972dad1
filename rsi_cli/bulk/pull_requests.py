"""A batch's pull requests: asking for those that are missing, and waiting until they are open."""

import time
from collections.abc import Sequence

import click

from rsi_cli import output
from rsi_cli.adoption import tracking
from rsi_cli.api.client import Client
from rsi_cli.bulk import following
from rsi_core.wire.batches import BatchView, RepositoryView
from rsi_core.wire.views import AdoptionView

FIELDS = ("pr_state", "pr_url", "revert_pr_state", "revert_pr_url")


def cells(row: RepositoryView) -> dict[str, str | None]:
    pulls = (each and each["pr"] for each in (row["adoption"], row["revert"]))
    values = (value for pr in pulls for value in ((pr["state"], pr["url"]) if pr else (None, None)))
    return dict(zip(FIELDS, values, strict=True))


def see_to(
    client: Client, batch: BatchView, made: Sequence[AdoptionView], *, ask: bool, reverts: bool = False
) -> list[AdoptionView]:
    """Returns `made` as it is afterwards. With `ask`, branches that were pushed earlier get one too."""

    def pushed() -> list[tuple[RepositoryView, AdoptionView]]:
        rows = following.report(client, batch)["repositories"]
        return [
            (row, each)
            for row in rows
            if (each := row["revert" if reverts else "adoption"]) and each["branch"]
        ]

    if not (ask or any(each["pr"] for each in made)):
        return list(made)
    for _, each in pushed() if ask else ():
        if each["state"] == "delivered" and not (each["dropped"] or each["reverted_by"]):
            tracking.ask_for_pull_request(client, each)
    _wait(client, batch, reverts)
    now = {}
    for row, each in pushed():
        now[each["adoption"]] = each
        if each["pr"] and each["pr"]["state"] == "failed":
            output.progress(f"{row['repo']}: its pull request could not be opened. {each['pr']['problem']}")
    return [each | now.get(each["adoption"], each) for each in made]


def _counts(batch: BatchView, reverts: bool) -> dict[str, int]:
    return batch["revert_pull_requests" if reverts else "pull_requests"]


def _wait(client: Client, batch: BatchView, reverts: bool) -> None:
    """The cluster goes on by itself, so this ends once nothing moves."""
    left, since = 0, time.monotonic()
    while opening := _counts(client.get(following.path(batch)), reverts).get("opening"):
        if opening != left:
            left, since = opening, time.monotonic()
        elif time.monotonic() - since > tracking.OPENING_SECONDS:
            return
        client.pause(0.5)


def exit_if_unopened(batch: BatchView, *, reverts: bool = False) -> None:
    if "failed" in _counts(batch, reverts):
        click.get_current_context().exit(1)
