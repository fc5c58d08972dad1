"""Which working folders belong to a project, so that their sessions are its own."""

import os
from contextlib import suppress
from pathlib import Path

from rsi_cli.project import host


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
