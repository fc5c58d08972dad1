"""The folder that holds the cluster's state, and private files in it."""

import errno
import os
import stat
from pathlib import Path

import platformdirs

from rsi_core.errors import DiskFull, SettingsError

_FIX = "Set RSI_HOME to a folder of your own."


def home() -> Path:
    folder = Path(os.environ.get("RSI_HOME") or platformdirs.user_state_dir("rsi")).expanduser().resolve()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found = folder.stat()
        if found.st_uid != os.geteuid() or found.st_mode & stat.S_ISVTX:
            raise SettingsError(f"The local cluster cannot live in {folder}, which others control. {_FIX}")
        # A folder that already holds files has other uses, and its mode is not ours to change.
        if found.st_mode & 0o077 and not any(folder.iterdir()):
            folder.chmod(0o700)
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else SettingsError
        raise kind(f"The local cluster cannot live in {folder}: {error.strerror}. {_FIX}") from error
    return folder


def subfolder(name: str) -> Path:
    folder = home() / name
    folder.mkdir(0o700, exist_ok=True)
    return folder


def private(path: str, flags: int) -> int:
    """An opener for files that only this user may read."""
    return os.open(path, flags, 0o600)
