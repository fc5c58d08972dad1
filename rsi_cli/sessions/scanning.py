"""Reading what is new in one session file."""

import os
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import BinaryIO

import msgspec

from rsi_cli.sessions.ownership import Ownership
from rsi_cli.sessions.progress import Progress
from rsi_core.evidence.sessions import entries
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.tracker import Tracker
from rsi_core.harness.layout import HostName

_BUFFER_BYTES = 1 << 16
_TRACKER = msgspec.msgpack.Decoder(Tracker)

Wanted = Callable[[Progress], bool]


def scan(
    path: str, earlier: Progress | None, wanted: Wanted, secrets: Sequence[str], omps: bool, owner: Ownership
) -> Progress | None:
    """`earlier` itself if the file is as it was, and None if it is no session. Raises OSError.

    `omps` says that it lies among omp's files, of which the older have no title to tell them by.
    """
    status = os.stat(path)
    stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
    if earlier and earlier.stamp == stamp and (earlier.offset or not wanted(earlier)):
        return earlier
    with open(path, "rb", _BUFFER_BYTES) as file:
        header, titled = entries.read_header(file)
        if not header:
            return None
        host: HostName = "omp" if titled or omps else "pi"
        found = Progress(stamp, header.cwd, host, owner.was_moved_here(header))
        if not wanted(found):
            return found
        body = file.tell()
        # Whose history a fork has copied is decided anew until its first message is there.
        if earlier and earlier.origin and _continues(file, header, body, earlier, found):
            tracker, offset = _TRACKER.decode(earlier.tracker), earlier.offset
        else:
            file.seek(body)
            tracker, offset = _start(file, path, header, host, owner), body
        found.offset = _follow(file, offset, tracker, Excerpts(header.cwd, secrets))
        found.checksum = _checksum(file, header, body, found.offset)
    found.tracker, found.origin = msgspec.msgpack.encode(tracker), tracker.origin
    found.own, found.history = tracker.own(), tracker.history()
    found.foreign = tracker.foreign
    return found


def _start(file: BinaryIO, path: str, header: entries.Header, host: HostName, owner: Ownership) -> Tracker:
    started = entries.moment(header.timestamp) or datetime.fromtimestamp(os.stat(path).st_mtime, UTC)
    tracker = Tracker(header.id[:100], host, started, header.parent and header.parent[:100])
    if header.parent:
        found = (entry for line in file if (entry := entries.entry(line)) and entry.message)
        first = next(found, None)
        origin = tracker.written(first, first.message) if first and first.message else None
        tracker.foreign = not owner.has_history(path, header, origin)
    return tracker


def _continues(file: BinaryIO, header: entries.Header, body: int, earlier: Progress, now: Progress) -> bool:
    same_file = earlier.stamp[0] == now.stamp[0] and body <= earlier.offset <= now.stamp[1]
    return same_file and earlier.checksum == _checksum(file, header, body, earlier.offset)


def _checksum(file: BinaryIO, header: entries.Header, body: int, offset: int) -> int:
    """It leaves out the title, which omp rewrites in place."""
    checksum = zlib.crc32(msgspec.json.encode(header))
    for start in range(file.seek(body), offset, _BUFFER_BYTES):
        checksum = zlib.crc32(file.read(min(_BUFFER_BYTES, offset - start)), checksum)
    return checksum


def _follow(file: BinaryIO, offset: int, tracker: Tracker, excerpts: Excerpts) -> int:
    file.seek(offset)
    for line in file:
        if entry := entries.entry(line):
            tracker.follow(entry, excerpts)
        elif not line.endswith(b"\n"):
            # The host is still writing it.
            break
        offset += len(line)
    tracker.put_away(excerpts)
    return offset
