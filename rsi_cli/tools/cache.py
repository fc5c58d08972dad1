"""The cache folder, where each tool is installed once and is used only if its installer finished."""

import os
import re
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from rsi_cli import output, terminal
from rsi_cli.tools import disk
from rsi_cli.tools.lock import locked
from rsi_core.errors import MissingProgram, RsiError

_PROGRESS = re.compile(r"\d+%\n")


def folder() -> Path:
    return platformdirs.user_cache_path("rsi").absolute()


def from_conda(name: str, title: str, specs: Sequence[str]) -> Path:
    """The `bin` folder of these conda-forge packages."""
    command = [sys.executable, "-P", "-m", "rsi_cli.tools.conda", str(folder()), *specs]
    return installed(name, f"{title} from conda-forge", command) / "bin"


def installed(
    name: str, title: str, command: Sequence[str], environment: Mapping[str, str] = os.environ
) -> Path:
    """The tool's folder. Unless it has once succeeded, `command` is run there, and may print a percentage."""
    prefix = folder() / "tools" / name
    # Installers write the folder's path into its files, so it cannot be built aside and renamed.
    whole = prefix / ".whole"
    if whole.exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.parent / f"{name}.lock", holder_is=f"fetching {title}") as lock:
            if not whole.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                prefix.mkdir()
                installer = subprocess.Popen(
                    command,
                    cwd=prefix,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    errors="replace",
                    pass_fds=[lock],
                )
                _follow(installer, title)
                whole.touch()
    except OSError as error:
        raise _failure(title, str(error)) from error
    return prefix


def _follow(installer: subprocess.Popen[str], title: str) -> None:
    output.progress(f"Fetching {title} (only this once)…")
    last_lines: deque[str] = deque(maxlen=15)
    with installer, terminal.LiveLine() as live:
        try:
            for line in installer.stdout or ():
                if _PROGRESS.fullmatch(line):
                    live.update(line.strip())
                else:
                    last_lines.append(line)
        except BaseException:
            installer.kill()
            raise
    if installer.returncode:
        raise _failure(title, "".join(last_lines).strip() or f"exit status {installer.returncode}")


def _failure(title: str, cause: str) -> RsiError:
    return disk.full(folder(), cause, variable="XDG_CACHE_HOME") or MissingProgram(
        f"Could not fetch {title}: {cause}\n"
        f"Check the network and that {folder()} is writable, then run the command again."
    )
