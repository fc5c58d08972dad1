"""Limits on what one program's tree may use. bubblewrap sets none, so the worker polls and kills."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from rsi_core.errors import DiskFull
from rsi_core.limits import MIB
from rsi_worker.process.descendants import ProcessTable

CHECK_SECONDS = 0.25
_THREADS_PER_PROCESS = 8
# Disk space that is kept free for the worker and a local database, whatever the limit on files.
_RESERVE = 1024 * MIB


@dataclass(frozen=True)
class Limits:
    # In bytes.
    memory: int
    disk: int
    output: int
    processes: int
    # The folder that holds all of the program's files.
    folder: Path
    # Folders that outlast the program. Only the files that it writes there count.
    caches: Sequence[Path] = ()

    @property
    def threads(self) -> int:
        return self.processes * _THREADS_PER_PROCESS


_processes = ProcessTable(max_age=CHECK_SECONDS / 2)


class LimitMonitor:
    def __init__(self, limits: Limits, pid: int, spool: str | None, keep_alive: Callable[[], None]) -> None:
        """`spool` matches the temporary files in which the program collects its commands' output."""
        self._limits, self._pid, self._spool, self._keep_alive = limits, pid, spool, keep_alive
        self._checked_at, self.printed, self._began = time.monotonic(), 0, time.time()
        # Adding up files is slow, so it is done only when the whole disk has lost enough space.
        self._measure_below = self._free() - limits.disk // 8
        self._reserve = min(_RESERVE, self._free() // 2)

    def excess(self) -> str | None:
        """Which limit has been passed, as a reason to kill. A disk that is nearly full is an error instead."""
        limits = self._limits
        too_much_output = f"its output passed the limit of {limits.output // MIB:,} MiB"
        if self.printed > limits.output:
            return too_much_output
        if time.monotonic() - self._checked_at < CHECK_SECONDS:
            return None
        self._checked_at, descendants = time.monotonic(), _processes.below(self._pid)
        if len(descendants) > limits.processes:
            return f"it passed the limit of {limits.processes:,} processes"
        if sum(map(_threads, descendants)) > limits.threads:
            return f"it passed the limit of {limits.threads:,} threads"
        # Resident size is quick to read, but counts shared pages more than once.
        if all(sum(map(measure, descendants)) > limits.memory for measure in (_resident, _proportional)):
            return f"its memory passed the limit of {limits.memory // MIB:,} MiB"
        if any(size > limits.output for size in self._spooled()):
            return too_much_output
        if self._fills_disk():
            return f"its files passed the limit of {limits.disk // MIB:,} MiB"
        if self._free() < self._reserve:
            raise DiskFull("The worker's disk is nearly full. Free some space, then resume the run.")
        return None

    def _spooled(self) -> Iterator[int]:
        for file in (self._limits.folder / "tmp").glob(self._spool) if self._spool else ():
            with suppress(OSError):
                yield file.lstat().st_size

    def _free(self) -> int:
        return shutil.disk_usage(self._limits.folder).free

    def _fills_disk(self) -> bool:
        limit, free = self._limits.disk, self._free()
        if free > self._measure_below:
            # Space that other programs have freed must not hide what this program writes.
            self._measure_below = max(self._measure_below, free - limit // 8)
            return False
        self._measure_below, used = free - limit // 8, 0
        for folder in (self._limits.folder, *self._limits.caches):
            since = self._began if folder in self._limits.caches else 0
            for about in stat_tree(folder):
                self._keep_alive()
                used += about.st_blocks * 512 if about.st_ctime >= since else 0
                if used > limit:
                    return True
        return False


def stat_tree(top: Path) -> Iterator[os.stat_result]:
    """The status of each file and folder below `top`. It follows no link, and skips what it cannot read."""
    folders = [str(top)]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield entry.stat(follow_symlinks=False)
                    folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []


def _threads(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.num_threads()
    return 0


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _proportional(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        full = process.memory_full_info()
        return int(getattr(full, "pss", full.uss))
    return _resident(process)
