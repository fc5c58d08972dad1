"""A real worker that appends to the file `times` how long each preparation and each `setup` took."""

import runpy
import sys
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from rsi_worker.workspaces import preparing, setup_command

P = ParamSpec("P")
T = TypeVar("T")


def _timed(name: str, function: Callable[P, T]) -> Callable[P, T]:
    def timed(*args: P.args, **options: P.kwargs) -> T:
        started = time.monotonic()
        try:
            return function(*args, **options)
        finally:
            with open("times", "a") as log:
                log.write(f"{name} {time.monotonic() - started}\n")

    return timed


preparing.prepare = _timed("prepare", preparing.prepare)
setup_command.run = _timed("setup", setup_command.run)
sys.argv = sys.argv[sys.argv.index("worker") :]
runpy.run_module("rsi_worker", run_name="__main__")
