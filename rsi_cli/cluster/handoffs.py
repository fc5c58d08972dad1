"""Handing the shell's PATH, keys and model settings to the worker, past Postgres and Redis."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from rsi_cli.cluster import failures, notice, paths

LIFETIME_SECONDS = 7 * 24 * 3600


def handoff(checkout: Path | None) -> str:
    """Write the environment to a private file, and return the name by which a run refers to it."""
    notice.touch()
    name = os.urandom(16).hex()
    environment = {key: value for key, value in os.environ.items() if key != "RSI_TOKEN"}
    environment |= {"PWD": os.getcwd()} | ({"RSI_CHECKOUT": str(checkout)} if checkout else {})
    with failures.explained():
        forget(older_than=LIFETIME_SECONDS)
        paths.write_private(folder() / name, json.dumps(environment))
    return name


def folder() -> Path:
    return paths.subfolder("handoff")


def forget(*, older_than: float) -> None:
    for file in folder().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime >= older_than:
                file.unlink()
