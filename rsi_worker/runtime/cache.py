"""A worker's cache between steps. Above its size limit, the least recently used entries are deleted."""

import fcntl
import hashlib
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rsi_core import atomic
from rsi_core.limits import MIB
from rsi_core.record import Record
from rsi_worker.config import WorkerConfig
from rsi_worker.process.resources import stat_tree
from rsi_worker.runtime import scratch
from rsi_worker.runtime.job import Job

_SIZE = "size"
_PAUSE_SECONDS = 5
# Sizes by an entry's name and ctime. `mark_changed` deletes the entry's size file, which changes the ctime.
_Sizes = dict[tuple[str, int], int]
_changed = threading.Event()
_trimmer = threading.Lock()
log = logging.getLogger(__name__)


def entry(job: Job, kind: str, *key: object) -> Path:
    """A folder of the team's, made if need be. No worker deletes it before the attempt ends."""
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    folder = job.config.worker_dir / "cache" / f"{kind}-{job.run.team_id}-{name}"
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            job.cleanup.callback(os.close, held := os.open(folder, os.O_RDONLY))
            fcntl.flock(held, fcntl.LOCK_SH)
            # The entry may have been deleted while this waited for the lock.
            if os.path.samestat(os.fstat(held), folder.stat()):
                os.utime(held)
                return folder


@contextmanager
def exclusively(job: Job, folder: Path) -> Iterator[None]:
    """Change an entry while no other step does."""
    lock = FileLock(folder / "lock")
    with job.lease.off_the_clock():
        while not lock.is_locked:
            job.lease.check()
            with suppress(Timeout):
                lock.acquire(timeout=0.2, poll_interval=0.02)
    try:
        yield
    finally:
        lock.release()
        mark_changed(job, folder)


def fill_once(job: Job, folder: Path, fill: Callable[[], Record]) -> bytes:
    """Fill an entry unless a step has done so. Returns the JSON of the record that `fill` gave."""
    if not (ready := folder / "ready").exists():
        with exclusively(job, folder), job.lease.off_the_clock():
            if not ready.exists():
                atomic.write(ready, fill().model_dump_json())
    return ready.read_bytes()


def mark_changed(job: Job, folder: Path) -> None:
    (folder / _SIZE).unlink(missing_ok=True)
    if _trimmer.acquire(blocking=False):
        threading.Thread(target=_keep_trimming, args=[job.config], name="cache", daemon=True).start()
    # An entry in use cannot be deleted, so the cache is trimmed when this attempt ends.
    job.cleanup.callback(_changed.set)


def _keep_trimming(config: WorkerConfig) -> None:
    sizes: _Sizes = {}
    while _changed.wait():
        time.sleep(_PAUSE_SECONDS)
        _changed.clear()
        try:
            sizes = _trim(config.worker_dir / "cache", config.cache_mb * MIB, sizes)
        except OSError as error:
            log.warning("could not trim the cache: %s", error)


def _trim(top: Path, limit: int, known: _Sizes) -> _Sizes:
    """A batch leaves thousands of entries, so only those that have changed since the last trim are opened."""
    entries, sizes = [], {}
    with os.scandir(top) as folders:
        for folder in folders:
            with suppress(FileNotFoundError):
                about = folder.stat()
                key = folder.name, about.st_ctime_ns
                sizes[key] = known[key] if key in known else _size(Path(folder))
                entries.append((about.st_mtime, sizes[key], folder.name))
    excess = sum(sizes.values()) - limit
    for _, size, name in sorted(entries):
        if excess > 0 or name.startswith("discarded"):
            excess -= size if _discard(top / name) else 0
    if excess > 0:
        _changed.set()
    return sizes


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError, ValueError):
        return int((folder / _SIZE).read_text())
    about, size = folder.stat(), 512 * sum(each.st_blocks for each in stat_tree(folder))
    (folder / _SIZE).write_text(str(size))
    os.utime(folder, (about.st_atime, about.st_mtime))
    return size


def _discard(folder: Path) -> bool:
    try:
        held = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return True
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Renamed first, so that a crash leaves no half-deleted entry under a valid name.
        aside = folder.rename(tempfile.mkdtemp(prefix="discarded-", dir=folder.parent))
    except BlockingIOError:
        return False
    finally:
        os.close(held)
    scratch.remove(aside)
    return True
