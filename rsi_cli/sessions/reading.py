"""The sessions of a project, from the hosts' own files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

import rsi_hosts
from rsi_cli import output
from rsi_cli.project.ownership import Ownership
from rsi_cli.sessions import progress
from rsi_cli.sessions.progress import Progress
from rsi_cli.sessions.scanning import Scanner, Wanted
from rsi_core.errors import UsageError
from rsi_core.evidence.sessions import merging
from rsi_core.evidence.sessions.entries import Header
from rsi_core.evidence.sessions.merging import Recording
from rsi_core.evidence.sessions.records import Session
from rsi_core.harness.layout import HostName
from rsi_core.text import count, one_line
from rsi_core.text.masking import MIN_KNOWN_CHARS

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)S?$")


def read(folder: Path, host: HostName, files: Sequence[Path] = ()) -> list[Session]:
    """Oldest first: those in `files`, or else all that the host recorded in `folder` or below it."""
    reader = _Reader(folder, host)
    recordings = [reader.named(file)[1] for file in files] if files else list(reader.within())
    reader.remember()
    return merging.sessions(recordings)


def with_named(
    folder: Path, host: HostName, file: Path | None, *, of_any_project: bool = False
) -> tuple[list[Session], str | None]:
    """The project's sessions and that in `file`, which may lie elsewhere, and the latter's id."""
    reader = _Reader(folder, host)
    recordings, named_id = list(reader.within()), None
    if file:
        header, named = reader.named(file)
        named_id = named.own.id
        if of_any_project or reader.is_own(header):
            recordings.append(named)
    reader.remember()
    return merging.sessions(recordings), named_id


def _unknown_version(subject: str, headers: Sequence[Header]) -> str:
    versions = one_line(", ".join(sorted({header.untested for header in headers})), 80)
    return (
        f"{subject} of {headers[0].host} in a version that this rsi cannot read ({versions}). "
        "Upgrade rsi: run `git pull && pipx install --force .` in its clone."
    )


class _Reader:
    def __init__(self, project: Path, host: HostName) -> None:
        project, self._host = project.resolve(), host
        self._place, self._owner = progress.place(project, host), Ownership(project)
        self._earlier = progress.load(self._place)
        self._now: progress.Known = {}
        # An agent that prints its environment puts these in the session, whatever their shape.
        secrets = [
            value
            for name in os.environ
            if _SECRET_NAME.search(name) and len(value := os.environ[name]) >= MIN_KNOWN_CHARS
        ]
        # A file that the user names may come from any host. The project's own is tried first.
        self._scanners = {
            name: Scanner(rsi_hosts.get(name).sessions(project), self._owner, secrets)
            for name in (host, *rsi_hosts.HOSTS)
        }

    def named(self, file: Path) -> tuple[Header, Recording]:
        path = os.path.realpath(file)
        if not os.path.isfile(path):
            raise UsageError(f"{file} is not a file." if os.path.exists(path) else f"{file} does not exist.")
        try:
            for host in self._scanners:
                if found := self._scan(host, path):
                    if found.recording and found.recording.unreadable:
                        raise UsageError(_unknown_version(f"{file} is a session", [found.header]))
                    return found.header, self._with_subagents(path, found)
        except OSError as error:
            raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
        raise UsageError(
            f"{file} is not a session of {' or '.join(rsi_hosts.HOSTS)}. Give a .jsonl file from the host's "
            'sessions folder: UTF-8, with one entry a line, after a header of the type "session".'
        )

    def is_own(self, header: Header) -> bool:
        return self._owner.has_folder(header.cwd) and not header.moved

    def within(self) -> Iterator[Recording]:
        def wanted(header: Header) -> bool:
            return header.host == self._host and self.is_own(header)

        unreadable = []
        for path in self._scanners[self._host].sessions.files():
            # A file may be deleted at any moment, or be someone else's.
            with suppress(OSError):
                if (found := self._scan(self._host, path, wanted)) and wanted(found.header):
                    if found.recording and found.recording.unreadable:
                        unreadable.append(found.header)
                    else:
                        yield self._with_subagents(path, found)
        if unreadable:
            output.progress(_unknown_version(f"Left out {count(len(unreadable), 'session')}", unreadable))

    def remember(self) -> None:
        unseen = {path: found for path, found in self._earlier.items() if path not in self._now}
        known = {path: found for path, found in unseen.items() if os.path.exists(path)} | self._now
        if known != self._earlier:
            progress.save(self._place, known)

    def _scan(self, host: HostName, path: str, wanted: Wanted = lambda _: True) -> Progress | None:
        key = os.fsencode(path)
        if found := self._scanners[host].scan(path, self._now.get(key) or self._earlier.get(key), wanted):
            self._now[key] = found
        return found

    def _with_subagents(self, path: str, found: Progress) -> Recording:
        host, parent, subagents = found.header.host, found.recording, []
        assert parent
        for child in self._scanners[host].sessions.subagent_files(path):
            with suppress(OSError):
                if (scanned := self._scan(host, child)) and scanned.recording:
                    subagents.append(scanned.recording.own)
        if parent.foreign:
            # A fork gets copies of its original's subagents.
            subagents = [child for child in subagents if child.started >= parent.own.started]
        return structs.replace(parent, subagents=tuple(subagents))
