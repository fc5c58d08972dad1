"""`rsi serve`, `rsi worker` and `rsi admin migrate`. Each becomes the service's own process."""

import os
import sys
from typing import NoReturn

import click

from rsi_cli import output


def _become(module: str, *arguments: object) -> NoReturn:
    flags = ["--json"] if output.wants_json() else []
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *map(str, arguments), *flags])


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port.")
def serve(host: str, port: int) -> None:
    """Run a shared cluster's API.

    It needs RSI_DATABASE_URL and RSI_REDIS_URL. Any number can run at once.
    """
    _become("rsi_api", "serve", f"--host={host}", f"--port={port}")


@click.command()
@click.option("--queues", default="probe,edit,adopt", show_default=True, help="The queues to work on.")
@click.option("--slots", type=click.IntRange(1, 1024), default=4, show_default=True, help="Steps at once.")
def worker(queues: str, slots: int) -> None:
    """Run a worker of a shared cluster.

    It needs RSI_DATABASE_URL and RSI_REDIS_URL. SIGTERM lets its steps finish, and Ctrl-C puts them back.
    """
    _become("rsi_worker", f"--queues={queues}", f"--slots={slots}")


@click.command()
def migrate() -> None:
    """Bring the database to this release's schema.

    It needs RSI_DATABASE_URL. If RSI_ADMIN_TOKEN is set, that becomes an admin's token.
    It also makes the workers' role, with the password in RSI_WORKER_PASSWORD.
    """
    _become("rsi_api", "migrate")
