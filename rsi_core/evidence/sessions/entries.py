"""The lines of a session file, in every version of both hosts. Fields that nothing needs are never built."""

import json
from codecs import BOM_UTF8
from datetime import UTC, datetime
from typing import BinaryIO, TypeVar

import msgspec
from msgspec import Raw, Struct

from rsi_core.text import storable

_T = TypeVar("_T")
_HEADER_BYTES = 1 << 20


class Header(Struct, rename="camel"):
    type: str
    id: str = ""
    timestamp: str = ""
    cwd: str = ""
    # A path or an id. Version 1 calls it `branchedFrom`.
    parent_session: str | None = None
    branched_from: str | None = None
    # Where the file lay before omp moved its session to another working folder.
    previous_session_files: list[str] = []

    @property
    def parent(self) -> str | None:
        named = self.parent_session or self.branched_from
        return named and named.removesuffix(".jsonl").rpartition("/")[2].split("_", 1)[-1]


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw(b"{}")


class Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[Block] | None = None
    # In milliseconds. Unlike the entry's own, it survives every kind of fork.
    timestamp: float | str | None = None
    attribution: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    duration_ms: float | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join([block.text for block in self.content if block.text])
        return self.content or ""


class Entry(Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    parent_id: str | None = None
    timestamp: str = ""
    message: Message | None = None


class _Link(Struct, rename="camel", gc=False):
    id: str
    parent_id: str | None


_ENTRY = msgspec.json.Decoder(Entry, strict=False)
_HEADER, _LINK = msgspec.json.Decoder(Header), msgspec.json.Decoder(_Link)


def entry(line: bytes) -> Entry | None:
    """None for a line that is blank or cut off. One of an unknown shape keeps only its place in the tree."""
    if found := _decode(_ENTRY, line):
        return found
    link = _decode(_LINK, line)
    return Entry("", link.id, link.parent_id) if link else None


def read_header(file: BinaryIO) -> tuple[Header | None, bool]:
    """With whether omp's title came before it."""
    titled = False
    for _ in range(5):
        line = file.readline(_HEADER_BYTES)
        header = _decode(_HEADER, line.removeprefix(BOM_UTF8))
        if header and header.type == "title":
            titled = True
        elif header or line.strip():
            return header if header and header.type == "session" and header.id else None, titled
    return None, titled


def _decode(decoder: msgspec.json.Decoder[_T], line: bytes) -> _T | None:
    try:
        return decoder.decode(line)
    except (ValueError, RecursionError):
        pass
    # A host that cuts a text can leave half a surrogate pair, which only the lenient parser takes.
    try:
        lenient = json.loads(line.decode(errors="replace"), strict=False, parse_constant=lambda _name: None)
        return decoder.decode(storable(json.dumps(lenient, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def moment(timestamp: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(timestamp)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
