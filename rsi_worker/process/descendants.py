"""The worker's descendants, in one list that all slots share."""

import os
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil


class Census:
    def __init__(self, lasts: float) -> None:
        self._lasts, self._lock, self._taken = lasts, threading.Lock(), 0.0
        self._children: dict[int, list[psutil.Process]] = {}
        # A process never becomes ours, so the machine's others are read only once.
        self._others = {0}

    def below(self, pid: int) -> list[psutil.Process]:
        with self._lock:
            if time.monotonic() - self._taken > self._lasts:
                self._take()
            return self._family(pid)

    def _take(self) -> None:
        alive, self._children = set(psutil.pids()), defaultdict(list)
        self._others &= alive | {0}
        for pid in alive - self._others - {os.getpid()}:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                self._children[process.ppid()].append(process)
        # One whose parent has just died is in nobody's family, and is read again the next time.
        for other in self._others & self._children.keys():
            self._others.update(process.pid for process in self._family(other))
        self._taken = time.monotonic()

    def _family(self, pid: int) -> list[psutil.Process]:
        family = list(self._children.get(pid, ()))
        for member in family:
            family += self._children.get(member.pid, ())
        return family
