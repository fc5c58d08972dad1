"""Passing the shell's environment to the worker in a private file, so that no key reaches Postgres or Redis."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from rsi_cli.cluster import address_file, failures, paths
from rsi_core import atomic

LIFETIME_SECONDS = 7 * 24 * 3600


def handoff(checkout: Path | None) -> str:
    """Write the environment to a private file, and return the name by which a run refers to it."""
    address_file.touch()
    name = os.urandom(16).hex()
    environment = {key: value for key, value in os.environ.items() if key != "RSI_TOKEN"}
    environment |= {"PWD": os.getcwd()} | ({"RSI_CHECKOUT": str(checkout)} if checkout else {})
    with failures.explained():
        forget(older_than=LIFETIME_SECONDS)
        atomic.write(folder() / name, json.dumps(environment), private=True)
    return name


def folder() -> Path:
    return paths.subfolder("handoff")


def forget(*, older_than: float) -> None:
    for file in folder().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime >= older_than:
                file.unlink()
