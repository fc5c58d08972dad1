"""`make chaos`"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import click

from rsi_cli import tools
from tests.faults import chaos


@click.command()
@click.option("--seed", default=1, show_default=True, help="Chooses the order of runs, and the faults.")
@click.option("--count", type=click.IntRange(1), default=200, show_default=True, help="How many fake runs.")
@click.option("--pgbouncer", is_flag=True, help="Reach Postgres through PgBouncer in transaction mode.")
def main(seed, count, pgbouncer):
    """Run a shared cluster while its services are killed and frozen, then audit it."""
    path = os.pathsep.join(map(str, [*tools.host_bin("pi"), "/usr/local/bin", "/usr/bin", "/bin"]))
    folder, started = Path(tempfile.mkdtemp(prefix="rsi-chaos-")).resolve(), time.monotonic()
    click.echo(f"Logs and data are in {folder}, and stay there if a rule is broken.")
    figures, broken = chaos.run(
        folder, path, seed, count, 1.5 * chaos.LEASE_SECONDS, click.echo, pooling=pgbouncer
    )
    for name, figure in (figures | {"seconds": round(time.monotonic() - started)}).items():
        click.echo(f"{name}: {json.dumps(figure, sort_keys=True)}")
    if broken:
        sys.exit("\n".join(broken))
    click.echo("Every rule held.")
    shutil.rmtree(folder)


main()
