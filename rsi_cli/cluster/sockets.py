"""The private folder for the unix sockets of Postgres and Redis."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rsi_cli.cluster import paths

# A socket's whole path may have 103 bytes on macOS, and it also goes into URLs and Postgres's settings.
_USABLE = re.compile(r"[A-Za-z0-9_./-]{1,70}")


@contextmanager
def private_folder() -> Iterator[Path]:
    """A new folder, in the cluster's home if that path is short and plain enough. `sockets` links to it."""
    clear()
    parent = next(filter(_USABLE.fullmatch, (str(paths.home()), tempfile.gettempdir(), "/tmp")))
    with tempfile.TemporaryDirectory(prefix="rsi-", dir=parent, ignore_cleanup_errors=True) as folder:
        _link().symlink_to(folder)
        yield Path(folder)


def clear() -> None:
    """Remove what the last supervisor left."""
    with suppress(FileNotFoundError):
        folder = _link().readlink()
        _link().unlink()
        # After a reboot, another user may have made a folder of this name in /tmp.
        if folder.lstat().st_uid == os.geteuid():
            shutil.rmtree(folder, ignore_errors=True)


def _link() -> Path:
    return paths.home() / "sockets"
