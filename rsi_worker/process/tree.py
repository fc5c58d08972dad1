"""Finding and killing every process that descends from this one, also after its parent has died."""

import time
from contextlib import suppress

import psutil


class Tree:
    def __init__(self, variable: str, mark: str | None) -> None:
        """Where orphans go to init, as on macOS, they are known by the `mark` in their environment."""
        self._variable, self._mark = variable, mark
        self._seen: set[psutil.Process] = set()
        # Those that have become another user's, and cannot be killed.
        self._spared: set[psutil.Process] = set()

    def watch(self) -> None:
        """One that clears its environment has to be seen while it is still in the tree."""
        self._seen = set(filter(_alive, self._seen)) | set(psutil.Process().children(recursive=True))

    def kill(self) -> None:
        while members := self._members():
            for process in members:
                with suppress(psutil.NoSuchProcess):
                    try:
                        process.kill()
                    except psutil.AccessDenied:
                        self._spared.add(process)
            time.sleep(0.002)

    def _members(self) -> set[psutil.Process]:
        found = self._seen | set(psutil.Process().children(recursive=True))
        if self._mark:
            everyone = psutil.process_iter(["environ"])
            found |= {
                other for other in everyone if (other.info["environ"] or {}).get(self._variable) == self._mark
            }
        return set(filter(_alive, found)) - self._spared


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
