"""How much effort a task takes in this project, from its latest recorded sessions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import rsi_hosts
from rsi_cli.project.ownership import Ownership
from rsi_core.forecast.records import Effort, Sample
from rsi_core.forecast.sessions import effort
from rsi_core.harness.layout import HostName

# Every paid run waits for this, so there are limits: on the sessions measured, on the files whose headers are
# read, and on the bytes read of one session.
_SESSIONS, _FILES, _BYTES = 10, 1000, 4 << 20


def sample(folder: Path, host: HostName) -> Sample | None:
    return Sample.of("sessions", list(islice(_efforts(folder.resolve(), host), _SESSIONS)))


def _efforts(project: Path, host: HostName) -> Iterator[Effort]:
    owner, sessions = Ownership(project), rsi_hosts.get(host).sessions(project)
    for path in _newest(sessions.files()):
        # A file may be deleted at any moment, or be someone else's.
        with suppress(OSError, ValueError), open(path, "rb") as file:
            header = sessions.header(path, file)
            # A fork repeats the beginning of its parent.
            if not header or header.parent or header.moved or not owner.has_folder(header.cwd):
                continue
            lines = file.read(_BYTES).split(b"\n")
            if found := effort(
                (entry, sessions.usage(line)) for line in lines if (entry := sessions.entry(line))
            ):
                yield found


def _newest(paths: Iterable[str]) -> list[str]:
    found = []
    for path in paths:
        with suppress(OSError):
            found.append((os.stat(path).st_mtime, path))
    return [path for _, path in sorted(found, reverse=True)[:_FILES]]
