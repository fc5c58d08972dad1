"""What the commands share: finding a batch, following it, and ending with its summary."""

import click

from rsi_cli import output
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk import following
from rsi_core.wire.batches import BatchView
from rsi_core.wire.views import UNFINISHED

batch_argument = click.argument("batch", type=lookup.BATCH, required=False)
strict = click.option(
    "--strict", is_flag=True, help="Exit 3 if a verifier failed, or else 1 if any repository errored."
)


def follow_or_stop(client: Client, batch: BatchView) -> BatchView:
    try:
        return following.follow(client, batch)
    except KeyboardInterrupt:
        output.progress("Stopping the batch.")
        stopped: BatchView = client.post(f"{following.path(batch)}/stop", repeatable=True)
        return stopped


def conclude(batch: BatchView, *, waited: bool = False, strict: bool = False, **more: object) -> None:
    output.result({**batch, **more}, following.summary(batch))
    if waited and (code := exit_code(batch, strict=strict)):
        click.get_current_context().exit(code)


def exit_code(batch: BatchView, *, strict: bool = False) -> int:
    """For a batch that has ended. Some failures among other results count only if `strict`, as a lint always is."""
    counts = batch["counts"].keys()
    if counts & {"aborted", "aborted_budget"} or counts == {"failed"}:
        return 1
    if not (strict or batch["kind"] == "lint"):
        return 0
    if batch["failed"] or "flagged" in batch["results"]:
        return 3
    return 1 if counts & set(UNFINISHED) else 0


def require_waiting(*, strict: bool, detach: bool) -> None:
    if strict and detach:
        raise click.UsageError("With --detach there is no result yet. Use `rsi bulk status --strict` later.")


def find(number: int | None) -> tuple[Client, BatchView]:
    client = Client.connect()
    return client, client.get(f"/batches/{'latest' if number is None else number}")
