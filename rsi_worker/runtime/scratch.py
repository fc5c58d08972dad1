"""The folders that attempts work in."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rsi_core.errors import DiskFull


class Scratch:
    """One worker process's own folder. Making it deletes the folders of dead workers."""

    def __init__(self, worker_dir: Path) -> None:
        parent = worker_dir / "attempts"
        worker_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        parent.mkdir(exist_ok=True)
        with FileLock(worker_dir / "attempts.lock"):
            for other in parent.iterdir():
                with suppress(Timeout), FileLock(other / "lock", timeout=0):
                    remove(other)
            self.folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
            self._held = FileLock(self.folder / "lock")
            self._held.acquire()


def require_space(said: str) -> None:
    """Raises if a program that failed has said that the disk is full."""
    if "No space left on device" in said or "ENOSPC" in said:
        raise DiskFull("The worker's disk is full. Free some space, then resume the run.")


def remove(folder: Path) -> None:
    """Delete a tree, also where a program has made it read-only or deeper than Python can follow."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)
