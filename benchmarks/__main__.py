"""`make bench`."""

import os
import platform
import sys
from importlib import import_module

import click

from benchmarks import (
    applying,
    batch_page,
    batches,
    footprint,
    free_slots,
    ledger_size,
    long_trial,
    pages,
    probe_overhead,
    pruning,
    repetition,
    savings,
    scheduling,
    scores,
    sessions,
    stopping,
    storage,
    verdicts,
    workspaces,
)

ALL = {
    "probe-overhead": probe_overhead.measure,
    "critical-path": scheduling.critical_path,
    "utilisation": scheduling.utilisation,
    "long-trial": long_trial.measure,
    "free-slots": free_slots.measure,
    "overshoot": free_slots.overshoot,
    "bulk": batches.against_xargs,
    "apply": applying.measure,
    "workspace": workspaces.measure,
    "storage": storage.measure,
    "first-upload": storage.first_upload,
    "growth": batches.growth,
    "stop-batch": stopping.measure,
    "ledger-size": ledger_size.measure,
    "crowd": ledger_size.crowd,
    "pages": pages.measure,
    "batch-page": batch_page.measure,
    "status": footprint.status,
    "idle-worker": footprint.idle_worker,
    "sessions": sessions.measure,
    "repetition": repetition.measure,
    "verdicts": verdicts.measure,
    "savings": savings.measure,
    "pruning": pruning.measure,
    "scores": scores.measure,
    # Only these need the `bench` extra.
    "gepa": lambda rounds: import_module("benchmarks.against_gepa").measure(rounds),
    "search": lambda rounds: import_module("benchmarks.search").measure(rounds),
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ALL)))
@click.option("--rounds", type=click.IntRange(min=1), default=7, help="How often each case is measured.")
def main(names: tuple[str, ...], rounds: int) -> None:
    """Run the benchmarks in NAMES, or all. Exits 1 if one misses its target."""
    click.echo(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    met = [ALL[name](rounds) for name in names or ALL]
    sys.exit(0 if all(met) else 1)


main()
