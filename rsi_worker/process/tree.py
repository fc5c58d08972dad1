"""Finding and killing every process that descends from this one, also after its parent has died."""

import time
from contextlib import suppress

import psutil


class Tree:
    def __init__(self, variable: str, mark: str | None) -> None:
        """Where orphans go to init, as on macOS, they are recognised by the `mark` in their environment."""
        self._variable, self._mark = variable, mark
        self._seen: set[psutil.Process] = set()
        # Processes that now belong to another user, and cannot be killed.
        self._unkillable: set[psutil.Process] = set()

    def watch(self) -> None:
        """Record the descendants, since an orphan that has cleared its environment cannot be found later."""
        self._seen = set(filter(_alive, self._seen)) | set(psutil.Process().children(recursive=True))

    def kill(self) -> None:
        while members := self._members():
            for process in members:
                with suppress(psutil.NoSuchProcess):
                    try:
                        process.kill()
                    except psutil.AccessDenied:
                        self._unkillable.add(process)
            time.sleep(0.002)

    def _members(self) -> set[psutil.Process]:
        found = self._seen | set(psutil.Process().children(recursive=True))
        if self._mark:
            everyone = psutil.process_iter(["environ"])
            found |= {
                other for other in everyone if (other.info["environ"] or {}).get(self._variable) == self._mark
            }
        return set(filter(_alive, found)) - self._unkillable


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
