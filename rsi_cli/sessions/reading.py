"""The sessions of a project, from the hosts' own files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rsi_cli.sessions import places, progress
from rsi_cli.sessions.ownership import Ownership
from rsi_cli.sessions.progress import Progress
from rsi_cli.sessions.scanning import Wanted, scan
from rsi_core.errors import UsageError
from rsi_core.evidence.sessions import merging
from rsi_core.evidence.sessions.merging import Recording
from rsi_core.evidence.sessions.records import Session
from rsi_core.harness.layout import HostName
from rsi_core.text.masking import MIN_KNOWN_CHARS

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)S?$")


def read(folder: Path, host: HostName, files: Sequence[Path] = ()) -> list[Session]:
    """Oldest first: those in `files`, or else all that the host recorded in `folder` or below it."""
    reader = _Reader(folder, host)
    recordings = [reader.named(file) for file in files] if files else list(reader.within())
    reader.remember()
    return merging.sessions(recordings)


def with_named(
    folder: Path, host: HostName, file: Path, *, of_any_project: bool = False
) -> tuple[list[Session], str | None]:
    """The project's sessions and that in `file`, which may lie elsewhere, and the latter's id."""
    reader = _Reader(folder, host)
    recordings, named = list(reader.within()), reader.named(file)
    if of_any_project or reader.is_own(file):
        recordings.append(named)
    reader.remember()
    return merging.sessions(recordings), named.own.id


class _Reader:
    def __init__(self, project: Path, host: HostName) -> None:
        self._project, self._host = project.resolve(), host
        self._place = place = progress.place(self._project, host)
        self._owner = Ownership(self._project)
        self._earlier = progress.load(place)
        self._now: progress.Known = {}
        self._omp_store = places.omp_store()
        # An agent that prints its environment puts these in the session, whatever their shape.
        self._secrets = [
            value
            for name in os.environ
            if _SECRET_NAME.search(name) and len(value := os.environ[name]) >= MIN_KNOWN_CHARS
        ]

    def named(self, file: Path) -> Recording:
        path = os.path.realpath(file)
        if not os.path.isfile(path):
            raise UsageError(f"{file} is not a file." if os.path.exists(path) else f"{file} does not exist.")
        try:
            found = self._scan(path, _always)
        except OSError as error:
            raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
        # The hosts' event streams start with a session's header too.
        if not found or (not found.origin and _is_event_stream(path)):
            raise UsageError(
                f"{file} is not a session of pi or omp. Give a .jsonl file from the host's sessions folder: "
                'UTF-8, with one entry a line, after a header of the type "session".'
            )
        return self._recording(path, found, has_folder=True)

    def is_own(self, file: Path) -> bool:
        return self._is_own(self._now[os.fsencode(os.path.realpath(file))])

    def _is_own(self, found: Progress) -> bool:
        return self._owner.has_folder(found.cwd) and not found.moved

    def within(self) -> Iterator[Recording]:
        def wanted(found: Progress) -> bool:
            return found.host == self._host and self._is_own(found)

        for folder in places.folders(self._project, self._host):
            listed = places.listing(folder)
            folders = {entry.name for entry in listed if entry.is_dir()}
            for entry in listed:
                if entry.name.endswith(".jsonl") and entry.is_file():
                    # A file may be deleted at any moment, or be someone else's.
                    with suppress(OSError):
                        if (found := self._scan(entry.path, wanted)) and wanted(found):
                            yield self._recording(entry.path, found, entry.name[:-6] in folders)

    def remember(self) -> None:
        unseen = {path: found for path, found in self._earlier.items() if path not in self._now}
        known = {path: found for path, found in unseen.items() if os.path.exists(path)} | self._now
        if known != self._earlier:
            progress.save(self._place, known)

    def _scan(self, path: str, wanted: Wanted) -> Progress | None:
        key, omps = os.fsencode(path), bool(self._omp_store and path.startswith(self._omp_store))
        earlier = self._now.get(key) or self._earlier.get(key)
        if found := scan(path, earlier, wanted, self._secrets, omps, self._owner):
            self._now[key] = found
        return found

    def _recording(self, path: str, found: Progress, has_folder: bool) -> Recording:
        assert found.own
        subagents = list(self._subagents(path)) if has_folder else []
        if found.foreign:
            # A fork gets copies of its original's subagents.
            subagents = [child for child in subagents if child.started >= found.own.started]
        return Recording(
            own=found.own,
            size=found.offset,
            subagents=subagents,
            origin=found.origin,
            history=found.history,
        )

    def _subagents(self, parent: str) -> Iterator[Session]:
        """They lie in a folder named after the session, and theirs further down."""
        for path in sorted(Path(parent.removesuffix(".jsonl")).rglob("*.jsonl")):
            with suppress(OSError):
                if path.is_file() and (found := self._scan(str(path), _always)) and found.own:
                    yield found.own


def _always(_found: Progress) -> bool:
    return True


def _is_event_stream(path: str) -> bool:
    with open(path, "rb") as file:
        return b'"type":"agent_start"' in file.read(4096)
