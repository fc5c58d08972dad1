"""The file in which the supervisor publishes its cluster's address, token and build.

Commands believe the file only while the supervisor holds a lock on it. So after a crash or a reboot, they
never send the token to a port that someone else may have taken.
"""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rsi_cli.cluster import build, paths
from rsi_core import atomic


class Address(NamedTuple):
    url: str
    token: str


class Running(NamedTuple):
    address: Address
    build: build.Build


def read() -> Running | None:
    with suppress(FileNotFoundError), _path().open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            fields = json.load(file)
            serving = build.Build(fields.get("version", "0"), fields["build"], fields.get("files", ""))
            return Running(Address(fields["url"], fields["token"]), serving)
    return None


def touch() -> None:
    """Mark the cluster as in use, so that it does not exit as idle just before a command's first request."""
    with suppress(OSError):
        os.utime(_path())


class AddressFile:
    """The supervisor's handle on the file, which holds the lock."""

    def __init__(self, address: Address) -> None:
        self._path = _path()
        version, installation, files = build.current()
        fields = {**address._asdict(), "version": version, "build": installation, "files": files}
        with atomic.replacing(self._path, private=True) as file:
            file.write(json.dumps(fields).encode())
            # The lock comes first, or a command could find the file unlocked and take it for a stale one.
            self._descriptor = os.dup(file.fileno())
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def touched(self) -> float:
        return os.fstat(self._descriptor).st_mtime

    def deleted(self) -> bool:
        return os.fstat(self._descriptor).st_nlink == 0

    def remove(self) -> None:
        if not self.deleted():
            self._path.unlink(missing_ok=True)
        os.close(self._descriptor)


def _path() -> Path:
    return paths.home() / "notice.json"
