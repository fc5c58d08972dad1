"""Dropping lines so that no gap and no stray comment shows where they were."""

import re

from tree_sitter import Node

_REST_OF_LINE = re.compile(rb"[ \t]*(?:(?:#|//)[^\n]*)?\r?(?:\n|\Z)")
_TRAILING_COMMENT = re.compile(rb"[^\s/][ \t]+//")


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def line_end(data: bytes, offset: int) -> int:
    """The start of the next line."""
    return data.find(b"\n", offset) + 1 or len(data)


def indent(data: bytes, node: Node) -> bytes | None:
    """None if something comes before it on its line."""
    before = data[line_start(data, node.start_byte) : node.start_byte]
    return None if before.strip() else before


def lines_of(data: bytes, first: Node, last: Node) -> tuple[int, int] | None:
    """The lines of some statements and of the comments above them. None if they share a line with other code."""
    end = last.end_byte
    while data[end - 1 : end].isspace():
        end -= 1
    if indent(data, first) is None or not (rest := _REST_OF_LINE.match(data, end)):
        return None
    start = line_start(data, first.start_byte)
    root = first
    while root.parent:
        root = root.parent
    while start:
        above = line_start(data, start - 1)
        at = above + len(data[above:start].rstrip()) - 1
        comment = root.descendant_for_byte_range(at, at + 1) if at >= above else None
        if not comment or comment.type != "comment" or indent(data, comment) != indent(data, first):
            break
        start = line_start(data, comment.start_byte)
    return start, rest.end()


def closed_up(data: bytes, start: int, end: int, *, is_first: bool, is_last: bool) -> tuple[int, int]:
    """Some lines, with the blank ones that would be left doubled or at the edge of their block."""
    above, below = start, end
    while above and not data[line_start(data, above - 1) : above].strip():
        above = line_start(data, above - 1)
    while below < len(data) and not data[below : line_end(data, below)].strip():
        below = line_end(data, below)
    if not is_last:
        return (start, below) if is_first or above < start else (start, end)
    if not data[:end].endswith(b"\n"):
        # The file's last line had no line ending, so the new one has none.
        above = len(data[:above].rstrip(b"\r\n"))
    return above, end


def near_aligned_comment(data: bytes, start: int, end: int) -> bool:
    """Whether a line beside those bytes ends in a comment, which a formatter may then want to move."""
    first, last = line_start(data, start), line_end(data, max(start, end - 1))
    beside = data[line_start(data, max(first - 1, 0)) : first] + data[last : line_end(data, last)]
    return bool(_TRAILING_COMMENT.search(beside))
