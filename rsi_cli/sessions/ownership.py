"""Which recorded sessions, and which parts of them, are a project's own."""

import glob
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from rsi_cli.project import host
from rsi_cli.sessions import places
from rsi_core.evidence.sessions import entries
from rsi_core.evidence.sessions.entries import Header

_MAX_FORKS = 100
# Both hosts begin a file's name with the time at which its session began.
_STARTED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d+)Z_")


class Ownership:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._known: dict[str, bool] = {}

    def has_folder(self, cwd: str) -> bool:
        """Whether the folder is the project's or lies below it, outside any other project that is nested there."""
        if cwd not in self._known:
            real = Path(os.path.realpath(cwd)) if cwd.startswith("/") and "\0" not in cwd else None
            self._known[cwd] = (
                real is not None
                and real.is_relative_to(self._project)
                and not self._is_in_nested_project(real)
            )
        return self._known[cwd]

    def was_moved_here(self, header: Header) -> bool:
        """omp can move a session from another project, and leaves no mark of where the two parts meet."""
        own = self._folder_names(header.cwd)
        return any(Path(path).parent.name not in own for path in header.previous_session_files)

    def has_history(self, path: str, header: Header, origin: datetime | None) -> bool:
        """Whether all that a fork has copied is known to have been recorded in this project, or in the fork's folder.

        `origin` is the time of the first copied message.
        """
        cwd = header.cwd
        for _ in range(_MAX_FORKS):
            if not (named := header.parent_session or header.branched_from):
                return True
            if not (parent := _find(named, Path(path))):
                # Only the name of the deleted file is left. If it began after the copied messages, it was a fork too.
                began = _STARTED.match(Path(named).name)
                started = began and entries.moment("{}:{}:{}.{}".format(*began.groups()))
                first = bool(started and origin and started <= origin)
                return first and Path(named).parent.name in self._folder_names(cwd)
            path, header = parent
            if not (header.cwd == cwd or self.has_folder(header.cwd)) or self.was_moved_here(header):
                return False
        return False

    def _folder_names(self, cwd: str) -> set[str]:
        folders = [self._project, *([Path(cwd)] if "\0" not in cwd else [])]
        return {name for folder in folders for name in places.names(folder, "omp")}

    def _is_in_nested_project(self, real: Path) -> bool:
        between = [folder for folder in (real, *real.parents) if self._project in folder.parents]
        for folder in reversed(between):
            if _is_worktree(folder):
                return False
            if os.path.lexists(folder / ".git") or host.is_set_up(folder):
                return True
        return False


def _is_worktree(folder: Path) -> bool:
    with suppress(OSError):
        return b"/worktrees/" in (folder / ".git").read_bytes()
    return False


def _find(named: str, fork: Path) -> tuple[str, Header] | None:
    """pi names the original by its path, and omp by its id."""
    pattern = f"*{glob.escape(Path(named).name.removesuffix('.jsonl'))}.jsonl"
    with suppress(OSError, ValueError):
        if os.path.isabs(named) and os.path.isfile(named):
            found = [Path(named)]
        else:
            found = [*fork.parent.glob(pattern)] or [*fork.parent.parent.glob(f"*/{pattern}")]
        for path in found:
            with open(path, "rb") as file:
                if header := entries.read_header(file)[0]:
                    return str(path), header
    return None
