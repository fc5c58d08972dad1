"""Changes that would probably keep the tests from ending. Each such try would cost a whole time limit."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from rsi_core.faults.fault import Kind
from rsi_core.faults.languages import Language
from rsi_core.faults.syntax import Edit, callee, parts, text_of, walk

# Something else waits for these calls.
_AWAITED = re.compile(
    r"(?:.*\.)?(?:r?unlock|r?lock|acquire|release|done|close|cancel|notify\w*|signal|broadcast|resolve|reject"
    r"|next|callback|cb|task_done|set_result|end|stop|shutdown|clear(?:Interval|Timeout))",
    re.I,
)
_WORD = re.compile(r"[^\W\d]\w*")
_CONSTANT = {"true", "True", "not", "and", "or", "is", "in", "len", "length", "None", "nil", "null"}


@dataclass(frozen=True)
class _Loop:
    whole: range
    body: range
    # The condition of a loop that counts, whose bound can safely be off by one.
    bound: range
    # The statements that can decide when it ends.
    steering: list[range]


class Hangs:
    def __init__(self, language: Language, function: Node, name: str) -> None:
        nodes = list(walk(function))
        self._loops = [_loop(node) for node in nodes if node.type in language.loops]
        calls = [(callee(node), node) for node in nodes if node.type == language.call]
        self._awaited = [node.start_byte for called, node in calls if _AWAITED.fullmatch(called)]
        own = re.compile(rf"(?:\w+\.)?{re.escape(name.rpartition('.')[2])}")
        # What comes before a function's call of itself may be what ends the recursion.
        self._recursion = max((node.end_byte for called, node in calls if own.fullmatch(called)), default=0)

    def likely(self, edit: Edit) -> bool:
        if any(edit.start <= offset < edit.end for offset in self._awaited):
            return True
        if edit.start < self._recursion and edit.kind not in (Kind.CALL, Kind.BODY):
            return True
        for loop in self._loops:
            if edit.start not in loop.whole or edit.end > loop.whole.stop:
                continue
            if edit.start in loop.body:
                if any(edit.start < each.stop and each.start < edit.end for each in loop.steering):
                    return True
            elif not (edit.kind == Kind.BOUND and edit.start in loop.bound):
                return True
        return False


def _loop(node: Node) -> _Loop:
    body = node.child_by_field_name("body") or node
    # Go keeps the header in a node of its own.
    header = next(
        (each for each in parts(node) if each.type.endswith("_clause") and each.end_byte <= body.start_byte),
        node,
    )
    if header.type == "range_clause":
        return _Loop(_span(body), _span(body), range(0), [])
    condition = header.child_by_field_name("condition") or next(
        (each for each in parts(node) if each != body), None
    )
    words = set(_WORD.findall(text_of(condition))) - _CONSTANT
    counts = header.child_by_field_name("increment") or header.child_by_field_name("update")
    if counts and condition and header.child_by_field_name("condition") and words:
        counter = set(_WORD.findall(text_of(counts)))
        assigning = [
            each
            for each in walk(body)
            if "assignment" in each.type and text_of(each.child_by_field_name("left")) in counter
        ]
        return _Loop(_span(node), _span(body), _span(condition), list(map(_span, assigning)))
    # Any other loop may depend on anything in it, as a parser's does on each call that consumes a token.
    return _Loop(_span(node), _span(body), range(0), [_span(body)])


def _span(node: Node) -> range:
    return range(node.start_byte, node.end_byte)
