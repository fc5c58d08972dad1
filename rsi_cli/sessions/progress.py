"""How far each session file has been read, kept between commands."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from rsi_cli.cluster.paths import subfolder
from rsi_core import atomic
from rsi_core.evidence.sessions.entries import Header
from rsi_core.evidence.sessions.merging import Recording
from rsi_core.harness.layout import HostName

# Raise it whenever what is kept, or what counts as friction, changes: every file is then read again.
VERSION = 13


class Progress(msgspec.Struct, array_like=True, gc=False):
    # The inode, the size and the time of the last change.
    stamp: tuple[int, int, int]
    header: Header
    # None for a file of which only the header has been read.
    recording: Recording | None = None
    # Only a long file has these: a checksum of the entries that were read, and the tracker's state after them.
    checksum: int = 0
    tracker: bytes = b""


# By the bytes of each path, which need not be text.
Known = dict[bytes, Progress]


def place(project: Path, host: HostName | None) -> Path:
    name = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
    return subfolder("sessions") / f"{name}-{host or 'all'}.progress"


def load(path: Path) -> Known:
    with suppress(OSError, ValueError):
        with open(path, "rb") as file:
            seal, data = file.readline(), file.read()
        if seal == _seal(data):
            return msgspec.msgpack.decode(data, type=Known)
    return {}


def save(path: Path, known: Known) -> None:
    """The file is replaced atomically. If two commands save at once, the progress of either is valid.

    On a full disk nothing is kept, which only costs the next command time.
    """
    data = msgspec.msgpack.encode(known)
    with suppress(OSError):
        atomic.write(path, _seal(data) + data, private=True)


def _seal(data: bytes) -> bytes:
    return b"%d %d\n" % (VERSION, zlib.crc32(data))
