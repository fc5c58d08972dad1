"""`make bench`."""

import os
import platform
import sys
from importlib import import_module

import click

from benchmarks import (
    batches,
    footprint,
    ledger_size,
    long_trial,
    pages,
    probe_overhead,
    repetition,
    scheduling,
    sessions,
    stopping,
    verdicts,
    workspaces,
)

ALL = {
    "probe-overhead": probe_overhead.measure,
    "critical-path": scheduling.critical_path,
    "utilisation": scheduling.utilisation,
    "long-trial": long_trial.measure,
    "bulk": batches.against_xargs,
    "workspace": workspaces.measure,
    "growth": batches.growth,
    "stop-batch": stopping.measure,
    "ledger-size": ledger_size.measure,
    "crowd": ledger_size.crowd,
    "pages": pages.measure,
    "status": footprint.status,
    "idle-worker": footprint.idle_worker,
    "sessions": sessions.measure,
    "repetition": repetition.measure,
    "verdicts": verdicts.measure,
    # Only this one needs the `bench` extra.
    "gepa": lambda rounds: import_module("benchmarks.against_gepa").measure(rounds),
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
