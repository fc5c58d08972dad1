"""The folders that attempts work in."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Scratch:
    """One worker process's own folder. Making it clears away those of workers that have died."""

    def __init__(self, worker_dir: Path) -> None:
        parent = worker_dir.resolve() / "attempts"
        worker_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        parent.mkdir(exist_ok=True)
        with FileLock(worker_dir / "attempts.lock"):
            for other in parent.iterdir():
                with suppress(Timeout), FileLock(other / "lock", timeout=0):
                    remove(other)
            self.folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
            self._held = FileLock(self.folder / "lock")
            self._held.acquire()


def remove(folder: Path) -> None:
    """Delete a tree, also where a program has made its folders read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
