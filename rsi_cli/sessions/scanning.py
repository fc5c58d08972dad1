"""Reading what is new in one session file."""

import os
import zlib
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import BinaryIO

import msgspec

from rsi_cli.project.ownership import Ownership
from rsi_cli.sessions.progress import Progress
from rsi_core.evidence.sessions.entries import Header
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.merging import Recording
from rsi_core.evidence.sessions.tracker import Tracker
from rsi_hosts.sessions import Sessions

# A shorter file is read again from its start when it grows. That costs less than masking and saving its state.
RESUMED_BYTES = 1 << 16
_BUFFER_BYTES = 1 << 16
_TRACKER = msgspec.msgpack.Decoder(Tracker)

Wanted = Callable[[Header], bool]


@dataclass(frozen=True)
class Scanner:
    sessions: Sessions
    owner: Ownership
    secrets: Sequence[str]

    def scan(
        self, path: str, earlier: Progress | None, wanted: Wanted, copied: Iterable[int] = ()
    ) -> Progress | None:
        """`earlier` itself if the file has not changed, and None if it is no session. Raises OSError.

        A file that is read from its start leaves out the messages whose keys are `copied`.
        """
        status = os.stat(path)
        stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
        if earlier and earlier.stamp == stamp and (earlier.recording or not wanted(earlier.header)):
            return earlier
        with open(path, "rb", _BUFFER_BYTES) as file:
            if not (header := self.sessions.header(path, file)):
                return None
            found = Progress(stamp, header)
            if not wanted(header):
                return found
            body, excerpts = file.tell(), Excerpts(header.cwd, self.secrets)
            if earlier and (offset := _unchanged_up_to(file, body, earlier, found)):
                tracker = _TRACKER.decode(earlier.tracker)
            else:
                file.seek(body)
                tracker, offset = self._start(file, path, header), body
                tracker.copied.update(copied)
            offset = self._follow(file, offset, tracker, excerpts)
            # Whose history a fork has copied cannot be decided before its first message.
            if offset >= RESUMED_BYTES and tracker.origin and self.sessions.resumable:
                tracker.mask(excerpts)
                found.tracker, found.checksum = msgspec.msgpack.encode(tracker), _checksum(file, body, offset)
        own = msgspec.structs.replace(tracker.own(), skipped=tracker.skipped.by_kind)
        unreadable = bool(header.untested) and tracker.skipped.hides_session
        found.recording = Recording(
            own,
            offset,
            tracker.origin,
            tracker.history(),
            tracker.foreign,
            unreadable=unreadable,
            keys=array("Q", tracker.keys).tobytes(),
            copied=checksum_of(tracker.copied),
            idle=bool(tracker.keys) and not tracker.answered,
        )
        return found

    def _start(self, file: BinaryIO, path: str, header: Header) -> Tracker:
        started = header.started or datetime.fromtimestamp(os.stat(path).st_mtime, UTC)
        tracker = Tracker(header.id[:100], header.host, started, header.parent and header.parent[:100])
        if header.parent:
            messages = (entry for entry in map(self.sessions.entry, file) if entry and entry.role)
            origin = next((entry.written_at(started) for entry in messages), None)
            tracker.foreign = not self.sessions.has_own_history(path, origin, self.owner.has_folder)
        return tracker

    def _follow(self, file: BinaryIO, offset: int, tracker: Tracker, excerpts: Excerpts) -> int:
        file.seek(offset)
        for line in file:
            if entry := self.sessions.entry(line):
                # A file that the user names may be another project's, and then counts whole.
                if (folder := entry.moved_to or entry.copied_from) and self.owner.has_folder(excerpts.cwd):
                    tracker.locate(entry, self.owner.has_folder(folder))
                tracker.follow(entry, excerpts)
            elif not line.endswith(b"\n"):
                # The host is still writing it.
                break
            if entry or line.strip():
                tracker.skipped.note(entry)
            offset += len(line)
        return offset


def checksum_of(keys: Iterable[int]) -> int:
    return sum(keys) % (1 << 64)


def _unchanged_up_to(file: BinaryIO, body: int, earlier: Progress, now: Progress) -> int | None:
    """The offset from which the saved tracker can go on, if the file has only grown since."""
    # The header counts as it was parsed, since a host may rewrite other parts of it in place, such as a title.
    if not (earlier.tracker and earlier.recording and earlier.header == now.header):
        return None
    offset = earlier.recording.size
    same_file = earlier.stamp[0] == now.stamp[0] and body <= offset <= now.stamp[1]
    return offset if same_file and earlier.checksum == _checksum(file, body, offset) else None


def _checksum(file: BinaryIO, body: int, offset: int) -> int:
    checksum = 0
    for start in range(file.seek(body), offset, _BUFFER_BYTES):
        checksum = zlib.crc32(file.read(min(_BUFFER_BYTES, offset - start)), checksum)
    return checksum
