"""Claude Code's sessions lie in its own folder, under `projects/` and a folder for each working folder.

A fork copies messages with their ids, and does not name its original. So each entry has a key.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from rsi_core.evidence.sessions.entries import Header, moment
from rsi_hosts.claude import VERSION, session_lines
from rsi_hosts.claude.layout import LAYOUT
from rsi_hosts.claude.session_lines import Line
from rsi_hosts.sessions import Sessions, listing, untested

# Titles and the like may come before the first line that names the working folder.
_HEAD_LINES = 1000
_SUBAGENT = "agent-"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ClaudeSessions(Sessions):
    entry, usage = staticmethod(session_lines.entry), staticmethod(session_lines.usage)

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._store = Path(LAYOUT.agent_folder(os.environ)).expanduser() / "projects"
        self._beside: dict[str, dict[str, list[str]]] = {}

    def files(self) -> Iterator[str]:
        # A folder's name loses too much of the working folder's path to rule any folder out.
        return (path for folder in listing(self._store) for path in _files(folder.path, of_subagents=False))

    def files_begun_here(self) -> Iterator[str]:
        name = re.sub(r"[^a-zA-Z0-9]", "-", os.path.realpath(self.project))
        return _files(self._store / name, of_subagents=False)

    def subagent_files(self, path: str) -> list[str]:
        """They lie below a folder that is named after the session. Version 2.0 put them beside it."""
        folder, name = os.path.split(own := path.removesuffix(".jsonl"))
        below = Path(own, "subagents").rglob(f"{_SUBAGENT}*.jsonl") if os.access(own, os.F_OK) else ()
        if folder not in self._beside:
            self._beside[folder] = _by_session(_files(folder, of_subagents=True))
        return sorted([*map(str, filter(os.path.isfile, below)), *self._beside[folder].get(name, ())])

    def header(self, path: str, file: BinaryIO) -> Header | None:
        """A file has no header of its own, so this is what its first lines say."""
        lines, started = _head(file), ""
        for first in lines:
            # A fork's first line with a time may come before its copy, and then tells it from the original.
            started = started or first.timestamp
            if first.cwd and first.session_id:
                break
        else:
            return None
        its_id = Path(path).stem
        if not (its_id.startswith(_SUBAGENT) or _UUID.fullmatch(its_id)):
            # The file was renamed. Its first lines may still have the id of the session that it continues.
            its_id = next((line for line in lines if line.type == "assistant"), first).session_id
        file.seek(0)
        return Header(
            LAYOUT.host, its_id, moment(started), first.cwd, untested=untested(first.version, VERSION)
        )


def _head(file: BinaryIO) -> Iterator[Line]:
    return filter(None, map(session_lines.read, islice(file, _HEAD_LINES)))


def _files(folder: Path | str, *, of_subagents: bool) -> Iterator[str]:
    found = (entry for entry in listing(folder) if entry.name.endswith(".jsonl") and entry.is_file())
    return (entry.path for entry in found if entry.name.startswith(_SUBAGENT) == of_subagents)


def _by_session(subagents: Iterator[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in subagents:
        with suppress(OSError), open(path, "rb") as file:
            if first := next(_head(file), None):
                found.setdefault(first.session_id, []).append(path)
    return found


SESSIONS = ClaudeSessions
