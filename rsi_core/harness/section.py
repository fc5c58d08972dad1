"""The marked section of the rules file, which holds generated rules and the lines that point to other files."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass

BEGIN, END = b"<!-- rsi:begin -->", b"<!-- rsi:end -->"
MARKS = (BEGIN.decode(), END.decode())
MAX_LINES = 200
# The line end before the section belongs to it, so that taking it out is the exact inverse of adding it.
_SECTION = re.compile(
    rb"(?:\r?\n|(?<=\A%b)|\A(?!%b))%b[ \t]*\r?\n(?P<lines>(?:(?!%b)[^\n]*\n)*?)%b[ \t]*(?:\r?\n|\Z)"
    % (BOM_UTF8, BOM_UTF8, BEGIN, BEGIN, END)
)


@dataclass(frozen=True)
class Split:
    """A file in three parts: the text before the section, the section, and the text after it."""

    head: bytes
    own: bytes
    tail: bytes
    lines: list[bytes]

    @property
    def rest(self) -> bytes:
        return self.head + self.tail

    def rejoined(self, rest: bytes, lines: Sequence[bytes]) -> bytes:
        """A later version of the text around the section, with `lines` as its section, or none if they are blank."""
        at = len(rest)
        if self.tail and rest.startswith(self.head):
            at = len(self.head)
        elif self.tail and rest.endswith(self.tail):
            at -= len(self.tail)
        head, tail = rest[:at], rest[at:]
        newline = line_end(rest + self.own)
        has_head = head not in (b"", BOM_UTF8)
        if not any(map(bytes.strip, lines)):
            mid_line = has_head and tail and not head.endswith(b"\n") and not tail.startswith(newline)
            return head + (newline if mid_line else b"") + tail
        if lines == self.lines and head == self.head:
            return head + self.own + tail
        return head + (newline if has_head else b"") + newline.join([BEGIN, *lines, END, b""]) + tail


def line_end(data: bytes) -> bytes:
    """The more frequent kind of line end."""
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"


def split(data: bytes) -> Split:
    if found := _SECTION.search(data):
        return Split(data[: found.start()], found[0], data[found.end() :], found["lines"].splitlines())
    return Split(data, b"", b"", [])


def add(data: bytes, entries: Sequence[str]) -> bytes:
    """Each entry is one line. One that is there already is not added again."""
    parts = split(data)
    new = dict.fromkeys(entry.encode(errors="replace") for entry in entries)
    return parts.rejoined(parts.rest, [*parts.lines, *(line for line in new if line not in parts.lines)])


def carry(now: Sequence[bytes], old: Sequence[bytes], new: Sequence[bytes]) -> list[bytes]:
    """The lines of `now`, with the removals and additions that turned `old` into `new`."""
    kept = [line for line in now if line in new or line not in old]
    return [*kept, *(line for line in new if line not in old and line not in kept)]
