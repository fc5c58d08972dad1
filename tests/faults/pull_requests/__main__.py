"""`make pull-requests`"""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import click

from rsi_cli import tools
from rsi_cli.demo.server import ModelServer
from tests.faults import pull_requests
from tests.support.gitea import Gitea
from tests.support.shared import Shared
from tests.support.users import User


@click.command()
@click.option(
    "--count", type=click.IntRange(3, 500), default=50, show_default=True, help="How many repositories."
)
def main(count):
    """Take one change to many repositories on Gitea while workers are killed. Then merge, close and revert it."""
    programs = [folder for host in ("pi", "omp", "claude", "codex") for folder in tools.host_bin(host)]
    path = os.pathsep.join(map(str, [*programs, "/usr/local/bin", "/usr/bin", "/bin"]))
    folder, started = Path(tempfile.mkdtemp(prefix="rsi-pull-requests-")).resolve(), time.monotonic()
    click.echo(f"Logs and data are in {folder}, and stay there if a check fails.")
    for name in ("gitea", "cluster"):
        (folder / name).mkdir()

    def say(line):
        click.echo(f"{time.monotonic() - started:4.0f} s  {line}")

    with (
        ModelServer() as model,
        Gitea(folder / "gitea") as gitea,
        Shared(folder / "cluster", path) as shared,
        User(shared, model, folder / "user") as user,
    ):
        figures = pull_requests.run(shared, gitea, user, path, count, say=say)
    for name, figure in figures.items():
        click.echo(f"{name}: {json.dumps(figure)}")
    say("Every check held.")
    shutil.rmtree(folder)


main()
