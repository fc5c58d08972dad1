"""Asking git about the user's checkout. Nothing here changes it."""

import os
import subprocess
from pathlib import Path

from rsi_core.errors import MissingProgram, UsageError


def _run(folder: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-C", str(folder), *args],
            capture_output=True,
            check=False,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"LC_ALL": "C"},
        )
    except FileNotFoundError:
        raise MissingProgram("git is not on PATH. Install it from https://git-scm.com/downloads.") from None


def read(folder: Path, *args: str) -> bytes:
    done = _run(folder, *args)
    if done.returncode:
        raise UsageError(f"git {args[0]} failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def ask(folder: Path, *args: str) -> str | None:
    """One line of output, or None if git has no answer."""
    done = _run(folder, *args)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def records(folder: Path, *args: str) -> list[str]:
    return [os.fsdecode(record) for record in read(folder, *args, "-z").split(b"\0") if record]


def toplevel(folder: Path) -> Path | None:
    """The root of the work tree that holds `folder`. A repository that git refuses is an error, not none."""
    try:
        return Path(os.fsdecode(read(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    except UsageError as error:
        if "not a git repository" in str(error):
            return None
        raise
