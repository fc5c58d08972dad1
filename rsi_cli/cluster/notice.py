"""The file in which a supervisor says where its cluster answers.

The supervisor holds a lock on the file, so a notice that outlived a crash or a reboot is never believed,
and the token is never sent to a port that someone else may have taken since.
"""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rsi_cli.cluster import build, paths


class Address(NamedTuple):
    url: str
    token: str


class Notice(NamedTuple):
    address: Address
    build: build.Build


def read() -> Notice | None:
    with suppress(FileNotFoundError), _path().open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            fields = json.load(file)
            serving = build.Build(fields.get("version", "0"), fields["build"], fields.get("files", ""))
            return Notice(Address(fields["url"], fields["token"]), serving)
    return None


def touch() -> None:
    """Count as use, so that an idle cluster does not exit between a command's look and its first request."""
    with suppress(OSError):
        os.utime(_path())


class Posting:
    """The supervisor's hold on its notice."""

    def __init__(self, address: Address) -> None:
        self._path = _path()
        draft = self._path.with_suffix(".new")
        version, installation, files = build.current()
        fields = {**address._asdict(), "version": version, "build": installation, "files": files}
        paths.write_private(draft, json.dumps(fields))
        self._file = draft.open("r+b")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        draft.replace(self._path)

    def touched(self) -> float:
        return os.fstat(self._file.fileno()).st_mtime

    def deleted(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0

    def withdraw(self) -> None:
        if not self.deleted():
            self._path.unlink(missing_ok=True)
        self._file.close()


def _path() -> Path:
    return paths.home() / "notice.json"
