"""A cached table of the worker's descendant processes, which all slots share."""

import os
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil

# The kernel does not hand out a process's id again this soon.
_REUSE_SECONDS = 10


class ProcessTable:
    def __init__(self, max_age: float) -> None:
        self._max_age, self._lock, self._read_at = max_age, threading.Lock(), 0.0
        self._children: dict[int, list[psutil.Process]] = {}
        # An unrelated process never becomes a descendant, so each is read only once.
        self._others = {0}

    def below(self, pid: int) -> list[psutil.Process]:
        with self._lock:
            if time.monotonic() - self._read_at > self._max_age:
                self._refresh()
            return self._descendants(pid)

    def _refresh(self) -> None:
        alive, self._children = set(psutil.pids()), defaultdict(list)
        if time.monotonic() - self._read_at > _REUSE_SECONDS:
            self._others = {0}
        self._others &= alive | {0}
        for pid in alive - self._others - {os.getpid()}:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                self._children[process.ppid()].append(process)
        # A process whose parent has just died is in no tree, and is read again at the next refresh.
        for other in self._others & self._children.keys():
            self._others.update(process.pid for process in self._descendants(other))
        self._read_at = time.monotonic()

    def _descendants(self, pid: int) -> list[psutil.Process]:
        descendants = list(self._children.get(pid, ()))
        for member in descendants:
            descendants += self._children.get(member.pid, ())
        return descendants
