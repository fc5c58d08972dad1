"""The sessions of a project, from the hosts' own files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

import rsi_hosts
from rsi_cli import output
from rsi_cli.project.ownership import Ownership
from rsi_cli.sessions import progress
from rsi_cli.sessions.scanning import Scanner, Wanted, checksum_of
from rsi_core.errors import UsageError
from rsi_core.evidence.sessions import merging
from rsi_core.evidence.sessions.entries import Header
from rsi_core.evidence.sessions.merging import Recording
from rsi_core.evidence.sessions.records import Session
from rsi_core.harness.layout import HostName
from rsi_core.text import count, one_line
from rsi_core.text.masking import MIN_KNOWN_CHARS
from rsi_hosts.choice import either

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)S?$")


class _File(NamedTuple):
    path: str
    header: Header
    recording: Recording


def read(folder: Path, host: HostName | None, files: Sequence[Path] = ()) -> list[Session]:
    """Oldest first: those in `files`, or else all that were recorded in `folder` or below it, by `host` or by any."""
    reader = _Reader(folder, host)
    return reader.sessions([reader.named(file) for file in files] if files else reader.within())


def with_named(
    folder: Path, host: HostName | None, file: Path | None, *, of_any_project: bool = False
) -> tuple[list[Session], str | None]:
    """The project's sessions and that in `file`, which may lie elsewhere, and the latter's id."""
    reader = _Reader(folder, host)
    found, named = reader.within(), reader.named(file) if file else None
    if named and (of_any_project or reader.is_own(named.header)):
        found.append(named)
    return reader.sessions(found), named.recording.own.id if named else None


def _unknown_version(subject: str, headers: Sequence[Header]) -> str:
    versions = one_line(", ".join(sorted({header.untested for header in headers})), 80)
    return (
        f"{subject} of {headers[0].host} in a version that this rsi cannot read ({versions}). "
        "Upgrade rsi: run `git pull && pipx install --force .` in its clone."
    )


class _Reader:
    def __init__(self, project: Path, host: HostName | None) -> None:
        project, self._hosts = project.resolve(), [host] if host else list(rsi_hosts.HOSTS)
        self._place, self._owner = progress.place(project, host), Ownership(project)
        self._earlier = progress.load(self._place)
        self._now: progress.Known = {}
        # An agent that prints its environment puts these in the session, whatever their shape.
        secrets = [
            value
            for name in os.environ
            if _SECRET_NAME.search(name) and len(value := os.environ[name]) >= MIN_KNOWN_CHARS
        ]
        # A file that the user names may come from any host.
        self._scanners = {
            name: Scanner(rsi_hosts.get(name).sessions(project), self._owner, secrets)
            for name in (*self._hosts, *rsi_hosts.HOSTS)
        }

    def named(self, file: Path) -> _File:
        path = os.path.realpath(file)
        if not os.path.isfile(path):
            raise UsageError(f"{file} is not a file." if os.path.exists(path) else f"{file} does not exist.")
        try:
            found = next(filter(None, (self._scan(host, path) for host in self._scanners)), None)
        except OSError as error:
            raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
        if not found:
            raise UsageError(
                f"{file} is not a session of {either(rsi_hosts.HOSTS)}. Give a .jsonl file from the host's "
                "folder of sessions, as the host wrote it: UTF-8, with one entry a line."
            )
        if found.recording.unreadable:
            raise UsageError(_unknown_version(f"{file} is a session", [found.header]))
        return found

    def is_own(self, header: Header) -> bool:
        return self._owner.has_folder(header.cwd) and not header.moved

    def within(self) -> list[_File]:
        return [file for host in self._hosts for file in self._recorded_by(host)]

    def sessions(self, files: Iterable[_File]) -> list[Session]:
        """If a session has several files, the longest counts. A message counts in the first file that has it."""
        longest = {
            file.recording.own.id: file for file in sorted(files, key=lambda file: file.recording.size)
        }
        seen, recordings = set[int](), []
        for file in sorted(longest.values(), key=_age):
            with suppress(OSError):
                parent = self._without(seen, file)
                recordings.append(structs.replace(parent, subagents=tuple(self._subagents(file, seen))))
        self._remember()
        return merging.sessions(recordings)

    def _recorded_by(self, host: HostName) -> Iterator[_File]:
        def wanted(header: Header) -> bool:
            return header.host == host and self.is_own(header)

        unreadable = []
        for path in self._scanners[host].sessions.files():
            # A file may be deleted at any moment, or be someone else's.
            with suppress(OSError):
                if (found := self._scan(host, path, wanted)) and wanted(found.header):
                    if found.recording.unreadable:
                        unreadable.append(found.header)
                    else:
                        yield found
        if unreadable:
            output.progress(_unknown_version(f"Left out {count(len(unreadable), 'session')}", unreadable))

    def _subagents(self, parent: _File, seen: set[int]) -> Iterator[Session]:
        host = parent.header.host
        for path in self._scanners[host].sessions.subagent_files(parent.path):
            with suppress(OSError):
                if not (file := self._scan(host, path)) or (child := self._without(seen, file)).idle:
                    continue
                # A fork gets copies of its original's subagents.
                if not parent.recording.foreign or child.own.started >= parent.recording.own.started:
                    yield child.own

    def _without(self, seen: set[int], file: _File) -> Recording:
        """The file without the messages that have been `seen`, to which it adds its own."""
        keys = memoryview(file.recording.keys).cast("Q")
        copied = seen.intersection(keys)
        seen.update(keys)
        if checksum_of(copied) == file.recording.copied:
            return file.recording
        found = self._scanners[file.header.host].scan(file.path, None, lambda _: True, copied)
        if not found or not found.recording:
            raise FileNotFoundError(file.path)
        self._now[os.fsencode(file.path)] = found
        return found.recording

    def _scan(self, host: HostName, path: str, wanted: Wanted = lambda _: True) -> _File | None:
        key = os.fsencode(path)
        if found := self._scanners[host].scan(path, self._now.get(key) or self._earlier.get(key), wanted):
            self._now[key] = found
        return _File(path, found.header, found.recording) if found and found.recording else None

    def _remember(self) -> None:
        unseen = {path: found for path, found in self._earlier.items() if path not in self._now}
        known = {path: found for path, found in unseen.items() if os.path.exists(path)} | self._now
        if known != self._earlier:
            progress.save(self._place, known)


def _age(file: _File) -> tuple[datetime, int, str]:
    """A fork may begin at the same time as its original. Then the shorter file counts as the original."""
    return file.header.started or file.recording.own.started, file.recording.size, file.header.id
