"""`rsi bulk status`, `stop` and `retry`."""

import click

from rsi_cli import output
from rsi_cli.bulk import following
from rsi_cli.commands import options
from rsi_cli.commands.bulk.batch import (
    batch_argument,
    conclude,
    find,
    follow_or_stop,
    require_waiting,
    strict,
)
from rsi_core.text import count


@click.command()
@batch_argument
@click.option("--watch", is_flag=True, help="Follow it to its end. Ctrl-C only leaves.")
@strict
def status(batch: int | None, watch: bool, strict: bool) -> None:
    """Show a batch's counts, spend and time left. Default: your latest.

    --strict implies --watch.
    """
    (client, found), watch = find(batch), watch or strict
    try:
        conclude(following.follow(client, found) if watch else found, waited=watch, strict=strict)
    except KeyboardInterrupt:
        conclude(client.get(following.path(found)))
        click.get_current_context().exit(1 if strict else 0)


@click.command()
@batch_argument
def stop(batch: int | None) -> None:
    """Abort the runs of a batch that have not ended."""
    client, found = find(batch)
    conclude(client.post(f"{following.path(found)}/stop", repeatable=True))


@click.command()
@batch_argument
@click.option("--max-usd", type=float, help="Raise the batch's cap, and resume the runs that it ended, too.")
@click.option("--stopped", is_flag=True, help="Resume the runs that were stopped, too.")
@options.detach
@strict
def retry(batch: int | None, max_usd: float | None, stopped: bool, detach: bool, strict: bool) -> None:
    """Resume the runs of a batch that errored."""
    require_waiting(strict=strict, detach=detach)
    client, found = find(batch)
    if not found["fake"] and found["kind"] != "lint":
        client.require_sandbox()
    body = {"max_usd": max_usd, "stopped": stopped, "handoff": client.handoff()}
    again = client.post(f"{following.path(found)}/retry", body)
    output.progress(f"Resumed {count(again['retried'], 'run')}.")
    if again["errored"] and not again["retried"]:
        output.progress("What errored cannot be resumed, and needs a new batch. `rsi bulk report` says why.")
    last = again if detach else follow_or_stop(client, again)
    conclude(last, waited=not detach, strict=strict, retried=again["retried"])
