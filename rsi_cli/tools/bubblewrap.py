"""bubblewrap: the machine's own where it works, else conda-forge's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from rsi_cli.tools import cache
from rsi_core import isolation
from rsi_core.errors import MissingProgram
from rsi_core.text import one_line


def bubblewrap() -> Path:
    """Raises MissingProgram, with the reason, where none can make a sandbox."""
    problem = "bubblewrap exists only for Linux"
    for binary in _candidates():
        try:
            tried = subprocess.run([binary, *isolation.TRIAL], capture_output=True, env={}, check=False)
        except OSError as error:
            problem = f"{binary}: {error.strerror}"
            continue
        if tried.returncode == 0:
            return binary
        problem = one_line(tried.stderr.decode(errors="replace"), 300)
        # AppArmor would refuse a fetched one too.
        if isolation.apparmor_remedy(problem):
            break
    raise MissingProgram(problem)


def _candidates() -> Iterator[Path]:
    if named := os.environ.get("RSI_BWRAP"):
        yield Path(shutil.which(named) or named).absolute()
    elif sys.platform == "linux":
        # A relative folder on PATH would let the current project supply it.
        if installed := shutil.which(
            "bwrap", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        ):
            yield Path(installed)
        yield cache.from_conda("bubblewrap", "bubblewrap", ["bubblewrap 0.11.*"]) / "bwrap"
