"""Codex keeps the sessions of all projects in one folder, by date. Only a file's first line names its project."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from rsi_core.evidence.sessions.entries import Entry, Header, moment
from rsi_core.trajectory import Usage
from rsi_hosts.codex import VERSION
from rsi_hosts.codex.layout import LAYOUT
from rsi_hosts.codex.lines import Line
from rsi_hosts.codex.translation import Translator
from rsi_hosts.sessions import Sessions, decode, listing, untested

_HEADER_BYTES, _GLANCE_BYTES = 4 << 20, 2048
# Choosing a host looks at no more files than this.
_NEWEST = 1000
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_REVERTED = re.compile(r"_([0-9a-f-]{36})\.jsonl$")
_COPYING = timedelta(seconds=1)


class _Meta(msgspec.Struct):
    id: str
    timestamp: str = ""
    cwd: str = ""
    cli_version: str = ""
    source: Any = None
    history_mode: Any = None
    history_base: Any = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None

    @property
    def is_subagent(self) -> bool:
        """Codex's own reviewers and the like count as such."""
        return isinstance(self.source, dict) and bool(self.source.keys() & {"subagent", "internal"})

    @property
    def spawner(self) -> str | None:
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return None


class _HeaderLine(msgspec.Struct):
    type: str
    payload: _Meta


_HEADER, _LINE = msgspec.json.Decoder(_HeaderLine), msgspec.json.Decoder(Line)


class CodexSessions(Sessions):
    resumable = False

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._home = Path(LAYOUT.agent_folder(os.environ)).expanduser()
        self._translator = Translator()

    def files(self) -> list[str]:
        return [path for path, meta in self._threads.items() if not meta.is_subagent]

    def recent_files(self) -> Iterator[str]:
        return (path for path, meta in self._within(islice(self._all(), _NEWEST)) if not meta.is_subagent)

    def files_begun_here(self) -> Iterator[str]:
        here = os.path.realpath(self.project)
        return islice((path for path in self.recent_files() if _cwd(path) == here), 1)

    def subagent_files(self, path: str) -> list[str]:
        meta = self._threads.get(path) or _meta_of(path)
        children, found, waiting = self._children, dict[str, None](), [meta.id] if meta else []
        while waiting:
            for child in children.get(waiting.pop(), ()):
                if child not in found:
                    found[child] = None
                    waiting.append(self._threads[child].id)
        return list(found)

    def header(self, path: str, file: BinaryIO) -> Header | None:
        if not (meta := _meta(file)):
            return None
        file.seek(_own_start(file, meta))
        has_items = meta.history_mode not in (None, "legacy")
        self._translator = Translator(meta.cwd, has_items=has_items, has_user=not meta.is_subagent)
        its_id, parent = meta.id, None if meta.is_subagent else meta.forked_from_id
        # Going back to an earlier prompt continues a thread in a new file, as a fork does, but under the old id.
        if reverted := _REVERTED.search(path):
            its_id, parent = reverted[1], meta.id
        version = untested(meta.cli_version, VERSION)
        return Header(LAYOUT.host, its_id, moment(meta.timestamp), meta.cwd, parent, untested=version)

    def entry(self, line: bytes) -> Entry | None:
        self._translator.usage = None
        return self._translator.entry(decoded) if (decoded := decode(_LINE, line)) else None

    def usage(self, line: bytes) -> Usage | None:
        return self._translator.usage

    def _all(self) -> Iterator[str]:
        """The newest first."""
        for name in ("sessions", "archived_sessions"):
            yield from _below(str(self._home / name), depth=3)

    def _within(self, paths: Iterable[str]) -> Iterator[tuple[str, _Meta]]:
        """The files whose working folder is the project's or lies below it, with their headers."""
        project, is_inside = Path(os.path.realpath(self.project)), dict[str | None, bool]()
        for path in paths:
            if (cwd := _cwd(path)) not in is_inside:
                is_inside[cwd] = cwd is None or Path(os.path.realpath(cwd)).is_relative_to(project)
            if is_inside[cwd] and (meta := _meta_of(path)):
                yield path, meta

    @cached_property
    def _threads(self) -> dict[str, _Meta]:
        return dict(self._within(self._all()))

    @cached_property
    def _children(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for path, meta in self._threads.items():
            found.setdefault(meta.spawner, []).append(path)
        return found


def _below(folder: str, depth: int) -> Iterator[str]:
    for entry in sorted(listing(folder), key=lambda entry: entry.name, reverse=True):
        if entry.name.endswith(".jsonl") and entry.is_file():
            yield entry.path
        elif depth and entry.is_dir():
            yield from _below(entry.path, depth - 1)


def _cwd(path: str) -> str | None:
    """The working folder, if the file names it near its start. The whole header is ten times as long."""
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:
        if found := _CWD.search(file.read(_GLANCE_BYTES)):
            return msgspec.json.decode(found[1], type=str).replace("\0", "")
    return None


def _meta(file: BinaryIO) -> _Meta | None:
    starts = (file.readline(_HEADER_BYTES).removeprefix(BOM_UTF8) for _ in range(5))
    line = decode(_HEADER, next(filter(bytes.strip, starts), b""))
    return line.payload if line and line.type == "session_meta" else None


def _meta_of(path: str) -> _Meta | None:
    with suppress(OSError), open(path, "rb") as file:
        return _meta(file)
    return None


def _own_start(file: BinaryIO, meta: _Meta) -> int:
    """The offset after the copy of its parent, with which a subagent's file or an older fork may begin."""
    offset, previous = file.tell(), None
    for text in file:
        if line := decode(_LINE, text):
            if not _is_copied(line, previous, meta):
                break
            previous = line
        offset += len(text)
    return offset


def _is_copied(line: Line, previous: Line | None, meta: _Meta) -> bool:
    if meta.subagent_history_start_ordinal is not None:
        return (line.ordinal or 0) < meta.subagent_history_start_ordinal
    if not previous:
        return line.type == "session_meta" or bool(meta.forked_from_id and not meta.history_base)
    # Nothing marks the end of the copy, and its lines have new timestamps. But ids begin with their time.
    turn, thread = _UUID7.match(str(line.payload.turn_id)), _UUID7.match(meta.id)
    if turn and thread:
        return turn[0] < thread[0]
    before, now = moment(previous.timestamp), moment(line.timestamp)
    return bool(before and now and now - before < _COPYING)


SESSIONS = CodexSessions
