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
class Parted:
    """A file as what lies before its section, the section's own bytes, and what follows."""

    head: bytes
    own: bytes
    tail: bytes
    lines: list[bytes]

    @property
    def rest(self) -> bytes:
        return self.head + self.tail

    def rejoined(self, rest: bytes, lines: Sequence[bytes]) -> bytes:
        """A later version of the text around the section, with `lines` as its section. None leaves no section."""
        at = len(rest)
        if self.tail and rest.startswith(self.head):
            at = len(self.head)
        elif self.tail and rest.endswith(self.tail):
            at -= len(self.tail)
        head, tail = rest[:at], rest[at:]
        newline = line_end(rest + self.own)
        begun = head not in (b"", BOM_UTF8)
        if not any(map(bytes.strip, lines)):
            mid_line = begun and tail and not head.endswith(b"\n") and not tail.startswith(newline)
            return head + (newline if mid_line else b"") + tail
        if lines == self.lines and head == self.head:
            return head + self.own + tail
        return head + newline.join([*[b""] * begun, BEGIN, *lines, END, b""]) + tail


def line_end(data: bytes) -> bytes:
    """The one that prevails."""
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"


def part(data: bytes) -> Parted:
    if found := _SECTION.search(data):
        return Parted(data[: found.start()], found[0], data[found.end() :], found["lines"].splitlines())
    return Parted(data, b"", b"", [])


def add(data: bytes, entries: Sequence[str]) -> bytes:
    """Each entry is one line. One that is there already is not added again."""
    parted = part(data)
    new = dict.fromkeys(entry.encode(errors="replace") for entry in entries)
    return parted.rejoined(parted.rest, [*parted.lines, *(line for line in new if line not in parted.lines)])


def carry(now: Sequence[bytes], old: Sequence[bytes], new: Sequence[bytes]) -> list[bytes]:
    """The lines of `now`, without those that went from `old` to `new`, and with those that came."""
    kept = [line for line in now if line in new or line not in old]
    return [*kept, *(line for line in new if line not in old and line not in kept)]
