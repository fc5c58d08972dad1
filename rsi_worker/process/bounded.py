"""Reading a repository's files in a process of its own, with limits.

A few bytes can keep a regular expression busy for years. In the worker's process that would hold the interpreter's
lock, and every other step would lose its lease.
"""

import math
import os
import pickle
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from rsi_core.errors import RsiError, TooLarge
from rsi_core.limits import MIB
from rsi_core.text import one_line
from rsi_worker.process import bounded_child, processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.runtime.lease import Lease

T = TypeVar("T")


def call(function: Callable[[], T], lease: Lease, cpu_seconds: int, memory_bytes: int = 2048 * MIB) -> T:
    """The function and its result are pickled, so it must run none of the repository's code."""
    argv = [sys.executable, "-P", f"-Xutf8={sys.flags.utf8_mode}", "-m", bounded_child.__name__]
    env = {name: value for name, value in os.environ.items() if name.startswith(processes.PYTHON_VARIABLES)}
    env["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
    program = Program([*argv, str(cpu_seconds), str(memory_bytes)], env, Path("/"), pickle.dumps(function))
    out, errors = bytearray(), Capture()
    code = processes.run(program, lease, math.inf, out.extend, errors).exit_code
    if code in (128 + signal.SIGKILL, 128 + signal.SIGXCPU):
        raise TooLarge(f"Reading its files takes more than {cpu_seconds} s of CPU time.")
    if code != 0:
        last_line = errors.text.strip().rpartition("\n")[2]
        raise RsiError(f"Reading its files failed: {one_line(last_line or f'exit {code}', 300)}")
    result, error = pickle.loads(out)
    if error:
        raise RsiError.from_code(*error)
    return cast(T, result)
