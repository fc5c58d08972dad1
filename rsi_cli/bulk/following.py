"""Following a batch as it goes."""

import time

from rsi_cli import output, terminal
from rsi_cli.api.client import Client
from rsi_cli.render.run import spent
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
    counts = batch["counts"]
    ended = batch["total"] - counts.get("queued", 0) - counts.get("running", 0)
    kinds = ", ".join(f"{n:,} {name}" for name, n in (counts | {"skipped": batch["skipped"]}).items() if n)
    cap = f" of {dollars(batch['max_usd'])}" if batch["max_usd"] else ""
    parts = [f"{ended:,} of {batch['total']:,} ended ({kinds or 'nothing to do'})", f"{spent(batch)}{cap}"]
    if usd := batch["forecast_usd"]:
        over = ", which the cap cannot cover" if batch["max_usd"] and usd > batch["max_usd"] else ""
        parts.append(f"forecast {dollars(usd)}{over}")
    if batch["waiting"]:
        parts.append(batch["waiting"])
    elif (left := batch["seconds_left"]) is not None:
        parts.append(f"about {left:.0f} s left" if left < 120 else f"about {left / 60:.0f} min left")
    return f"Batch {batch['batch']}{' (fake)' if batch['fake'] else ''}: {' | '.join(parts)}"


def follow(client: Client, batch: BatchView) -> BatchView:
    logged, last = 0.0, ""
    with terminal.LiveLine() as live:
        while batch["state"] != "done" or batch["reserved_usd"]:
            line = summary(batch)
            if live.status:
                live.update(line)
            elif line != last and time.monotonic() - logged > _LOG_SECONDS:
                logged, last = time.monotonic(), line
                output.progress(line)
            client.pause(_POLL_SECONDS)
            batch = client.get(path(batch))
    return batch
