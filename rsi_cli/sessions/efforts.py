"""How much effort a task takes in this project, from its latest recorded sessions."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rsi_cli.sessions import places
from rsi_cli.sessions.ownership import Ownership
from rsi_core.evidence.sessions import entries
from rsi_core.forecast import sessions
from rsi_core.forecast.records import Effort, Sample
from rsi_core.harness.layout import HostName

# Every run that spends reads these first, so the reading is bounded: sessions that are measured, files of any
# project whose headers are looked at, and bytes of one session.
_SESSIONS, _FILES, _BYTES = 10, 1000, 4 << 20


def sample(folder: Path, host: HostName) -> Sample | None:
    return Sample.of("sessions", list(islice(_efforts(folder.resolve(), host), _SESSIONS)))


def _efforts(project: Path, host: HostName) -> Iterator[Effort]:
    owner = Ownership(project)
    for path in _newest(project, host):
        # A file may be deleted at any moment, or be someone else's.
        with suppress(OSError, ValueError), open(path, "rb") as file:
            header, _ = entries.read_header(file)
            # A fork repeats the beginning of its parent.
            if not header or header.parent or owner.was_moved_here(header):
                continue
            if owner.has_folder(header.cwd) and (effort := sessions.effort(file.read(_BYTES).split(b"\n"))):
                yield effort


def _newest(project: Path, host: HostName) -> list[str]:
    found = []
    for entry in (entry for folder in places.folders(project, host) for entry in places.listing(folder)):
        with suppress(OSError):
            if entry.name.endswith(".jsonl") and entry.is_file():
                found.append((entry.stat().st_mtime, entry.path))
    return [path for _, path in sorted(found, reverse=True)[:_FILES]]
