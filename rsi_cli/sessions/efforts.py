"""How much effort a task takes in this project, from its latest recorded sessions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from heapq import merge
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import rsi_hosts
from rsi_cli.project.ownership import Ownership
from rsi_core.evidence.sessions.entries import Entry
from rsi_core.forecast.records import Effort, Sample
from rsi_core.forecast.sessions import effort
from rsi_core.harness.layout import HostName
from rsi_core.trajectory import Usage
from rsi_hosts.sessions import Sessions

# Every paid run waits for this, so there are limits: on the sessions measured, on the files whose headers are
# read, and on the bytes read of one session and of its subagents.
_SESSIONS, _FILES, _BYTES = 10, 1000, 4 << 20
_Line = tuple[Entry, Usage | None]


def sample(folder: Path, host: HostName) -> Sample | None:
    return Sample.of("sessions", list(islice(_efforts(folder.resolve(), host), _SESSIONS)))


def _efforts(project: Path, host: HostName) -> Iterator[Effort]:
    owner, sessions = Ownership(project), rsi_hosts.get(host).sessions(project)
    seen: set[int] = set()
    for path in _newest(sessions.files()):
        # A file may be deleted at any moment, or be someone else's.
        with suppress(OSError, ValueError), open(path, "rb") as file:
            header = sessions.header(path, file)
            # A fork repeats the beginning of its parent.
            if not header or header.parent or header.moved or not owner.has_folder(header.cwd):
                continue
            own = list(_lines(sessions, file, _BYTES))
            keys = {entry.key for entry, _ in own if entry.key is not None}
            is_copy = not seen.isdisjoint(keys)
            seen |= keys
            if is_copy:
                continue
            lines = merge(own, *_of_subagents(sessions, path), key=lambda line: line[0].timestamp)
            if found := effort(lines):
                yield found


def _of_subagents(sessions: Sessions, parent: str) -> Iterator[list[_Line]]:
    """Their prompts are left out, since those begin no task of the user's."""
    left = _BYTES
    for path in reversed(_newest(sessions.subagent_files(parent))):
        with suppress(OSError), open(path, "rb") as file:
            if left > 0 and sessions.header(path, file):
                yield [line for line in _lines(sessions, file, left) if line[0].role != "user"]
                left -= file.tell()


def _lines(sessions: Sessions, file: BinaryIO, size: int) -> Iterator[_Line]:
    for line in file.read(size).split(b"\n"):
        if entry := sessions.entry(line):
            yield entry, sessions.usage(line)


def _newest(paths: Iterable[str]) -> list[str]:
    found = []
    for path in paths:
        with suppress(OSError):
            found.append((os.stat(path).st_mtime, path))
    return [path for _, path in sorted(found, reverse=True)[:_FILES]]
