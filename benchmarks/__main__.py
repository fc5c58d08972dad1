"""`make bench`."""

import os
import platform
import sys

import click

from benchmarks import probe_overhead

ALL = {"probe-overhead": probe_overhead.measure}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ALL)))
@click.option("--rounds", type=click.IntRange(min=1), default=7, help="How often each case is measured.")
def main(names: tuple[str, ...], rounds: int) -> None:
    """Run the benchmarks in NAMES, or all. Exits 1 if one misses its target."""
    click.echo(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    met = [ALL[name](rounds) for name in names or ALL]
    sys.exit(0 if all(met) else 1)


main()
