"""Following a batch as it goes."""

import time

from rsi_cli import output, terminal
from rsi_cli.api.client import Client
from rsi_cli.render.run import spent
from rsi_core.batches import wording
from rsi_core.runs import pull_requests
from rsi_core.text import dollars
from rsi_core.wire.batches import BatchView, Report

_POLL_SECONDS = 0.5
# Where there is no terminal, a line is printed at most this often.
_LOG_SECONDS = 10


def path(batch: BatchView) -> str:
    return f"/batches/{batch['batch']}"


def report(client: Client, batch: BatchView) -> Report:
    found: Report = client.get(f"{path(batch)}/report")
    return found


def summary(batch: BatchView) -> str:
    results = batch["results"]
    kinds = ", ".join(f"{n:,} {name}" for name, n in (results | {"skipped": batch["skipped"]}).items() if n)
    parts = [f"{wording.progress(batch)} ({kinds or 'nothing to do'})"]
    if batch["kind"] == "loop" and (batch["passed"] or batch["failed"]):
        parts.append(f"with today's harness {batch['passed']:,} passed, {batch['failed']:,} failed")
    if batch["kind"] != "lint":
        parts.append(spent(batch) + (f" of {dollars(batch['max_usd'])}" if batch["max_usd"] else ""))
    for whose, pulls in (("", batch["pull_requests"]), (" of reverts", batch["revert_pull_requests"])):
        parts += [f"pull requests{whose}: {pull_requests.tally(pulls)}"] if pulls else []
    if forecast := wording.forecast(batch):
        parts.append(forecast)
    if at_gate := batch.get("at_gate"):
        parts.append(f"{at_gate:,} at the gate")
    if batch["waiting"]:
        parts.append(batch["waiting"])
    elif (left := batch["seconds_left"]) is not None:
        parts.append(f"about {left:.0f} s left" if left < 120 else f"about {left / 60:.0f} min left")
    return f"Batch {batch['batch']}{' (fake)' if batch['fake'] else ''}: {' | '.join(parts)}"


def follow(client: Client, batch: BatchView, *, until_stalled: bool = False) -> BatchView:
    """A batch is stalled while it says why none of its steps runs."""
    logged, last = 0.0, ""
    with terminal.LiveLine() as live:
        while batch["state"] != "done" or batch["reserved_usd"]:
            if until_stalled and batch["waiting"]:
                break
            line = summary(batch)
            if live.status:
                live.update(line)
            elif line != last and time.monotonic() - logged > _LOG_SECONDS:
                logged, last = time.monotonic(), line
                output.progress(line)
            client.pause(_POLL_SECONDS)
            batch = client.get(path(batch))
    return batch
