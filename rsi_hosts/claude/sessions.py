"""Claude Code's sessions lie in its own folder, under `projects/` and a folder for each working folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from rsi_core.evidence.sessions.entries import Entry, Header, moment
from rsi_core.trajectory import Usage
from rsi_hosts.claude import tools
from rsi_hosts.sessions import Sessions, listing


class _Message(msgspec.Struct, gc=False):
    content: str | list[tools.Block] = ""
    usage: dict[str, Any] | None = None


class _Line(msgspec.Struct, rename="camel", gc=False):
    type: str
    session_id: str = ""
    cwd: str = ""
    timestamp: str = ""
    is_meta: bool | None = None
    message: _Message | None = None


class ClaudeSessions(Sessions):
    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._store = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects"

    def files(self) -> Iterator[str]:
        return (path for folder in listing(self._store) for path in _session_files(folder.path))

    def files_begun_here(self) -> Iterator[str]:
        return _session_files(self._store / re.sub(r"[^a-zA-Z0-9]", "-", str(self.project.resolve())))

    def header(self, path: str, file: BinaryIO) -> Header | None:
        first = next((line for line in map(_decode, file) if line and line.cwd and line.session_id), None)
        file.seek(0)
        return first and Header("claude", Path(path).stem, moment(first.timestamp), first.cwd)

    def entry(self, line: bytes) -> Entry | None:
        if not (decoded := _decode(line)):
            return None
        if not decoded.message or decoded.is_meta:
            return Entry(None, None)
        content = decoded.message.content
        blocks = [tools.Block("text", content)] if isinstance(content, str) else content
        if results := [tools.result(block) for block in blocks if block.type == "tool_result"]:
            return Entry(None, None, decoded.timestamp, "tool", results)
        parts = [tools.call(block) if block.type == "tool_use" else block.text for block in blocks]
        return Entry(None, None, decoded.timestamp, "user" if decoded.type == "user" else "agent", parts)

    def usage(self, line: bytes) -> Usage | None:
        decoded = _decode(line)
        return (
            tools.usage(decoded.message.usage)
            if decoded and decoded.message and decoded.message.usage
            else None
        )


def _decode(line: bytes) -> _Line | None:
    try:
        return msgspec.json.decode(line, type=_Line)
    except (ValueError, RecursionError):
        return None


def _session_files(folder: Path | str) -> Iterator[str]:
    found = (entry for entry in listing(folder) if entry.name.endswith(".jsonl") and entry.is_file())
    return (entry.path for entry in found if not entry.name.startswith("agent-"))


SESSIONS = ClaudeSessions
