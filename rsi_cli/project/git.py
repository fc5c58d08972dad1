"""Asking git about the user's checkout. Nothing here changes it."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rsi_core.errors import MissingProgram, UsageError
from rsi_git import repository


def _run(folder: Path, *args: str, stdin: bytes = b"", **env: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-C", str(folder), *args],
            capture_output=True,
            check=False,
            input=stdin,
            env=os.environ | env | {"LC_ALL": "C"},
        )
    except FileNotFoundError:
        raise MissingProgram("git is not on PATH. Install it from https://git-scm.com/downloads.") from None


def read(folder: Path, *args: str, stdin: bytes = b"", **env: str) -> bytes:
    return _output(_run(folder, *args, stdin=stdin, **env), folder, args)


def grep(folder: Path, texts: Iterable[str], *args: str, **env: str) -> bytes:
    """Run a search that reads the texts from its input. Finding nothing is no error."""
    done = _run(folder, *args, stdin=os.fsencode("\n".join(texts)), **env)
    return b"" if done.returncode == 1 else _output(done, folder, args)


def _output(done: subprocess.CompletedProcess[bytes], folder: Path, args: tuple[str, ...]) -> bytes:
    if done.returncode:
        raise UsageError(
            f"git {repository.command_of(args)} failed in {folder}: {os.fsdecode(done.stderr).strip()}"
        )
    return done.stdout


def ask(folder: Path, *args: str) -> str | None:
    """One line of output, or None if git has no answer."""
    done = _run(folder, *args)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def records(folder: Path, *args: str) -> list[str]:
    return repository.records(read(folder, *args, "-z"))


def toplevel(folder: Path) -> Path | None:
    """The root of the work tree that holds `folder`. A repository that git refuses is an error, not none."""
    try:
        return Path(os.fsdecode(read(folder, "rev-parse", "--show-toplevel")).removesuffix("\n"))
    except UsageError as error:
        if "not a git repository" in str(error):
            return None
        raise


def commit(root: Path, ref: str) -> str | None:
    return ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def folder(work_tree: Path, option: str) -> Path:
    """One of git's own folders, such as `--git-dir`."""
    return (work_tree / os.fsdecode(read(work_tree, "rev-parse", option)).removesuffix("\n")).resolve()
