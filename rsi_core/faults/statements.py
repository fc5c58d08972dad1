"""Dropped branches and calls."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rsi_core.faults import layout
from rsi_core.faults.expressions import narrows
from rsi_core.faults.fault import Kind
from rsi_core.faults.languages import Language
from rsi_core.faults.syntax import Edit, bare, callee, holds, parts, statements, text_of, walk

# Tests seldom look at logs, and the compiler needs the rest.
_KEPT_CALL = re.compile(
    r"(?:.*\.)?_?(?:log|logger|logging|console|warnings|debug)(?:\..*)?|super|panic|assert\w*|invariant", re.I
)
_PLACEHOLDERS = ("pass", "...")


def edits(language: Language, data: bytes, node: Node) -> Iterator[Edit]:
    if node.type == "if_statement":
        yield from _alternatives(language, data, node)
    elif node.type in language.blocks:
        members = [
            each for each in parts(node) if not is_docstring(each) and text_of(each) not in _PLACEHOLDERS
        ]
        if cases := [each for each in members if each.type in language.cases]:
            members = members[members.index(cases[0]) :]
        for place, member in enumerate(members if len(members) > 1 else []):
            kind = _kind(language, member, members[place - 1] if place else None)
            if (
                kind
                and not holds(member, language.essential)
                and (lines := layout.lines_of(data, member, member))
            ):
                yield Edit(
                    kind, *layout.closed_up(data, *lines, is_first=not place, is_last=member is members[-1])
                )


def is_docstring(node: Node) -> bool:
    """Or a directive, such as "use strict"."""
    return node.type == "expression_statement" and bare(node).type == "string"


def _kind(language: Language, node: Node, previous: Node | None) -> Kind | None:
    if node.type == "expression_statement":
        call = bare(node)
        return Kind.CALL if call.type == language.call and not _KEPT_CALL.fullmatch(callee(call)) else None
    if node.type == "if_statement":
        condition = node.child_by_field_name("condition")
        plain = condition and not node.child_by_field_name("alternative")
        return Kind.BRANCH if plain and not _changes_types(language, node) else None
    if node.type in language.cases:
        # A case without statements shares those of the next.
        shared = any(each and text_of(each).rstrip().endswith(":") for each in (previous, node))
        falls = previous is not None and holds(previous, ["fallthrough_statement"])
        return None if shared or falls or language.narrows else Kind.BRANCH
    return None


def _alternatives(language: Language, data: bytes, node: Node) -> Iterator[Edit]:
    for clause in node.children_by_field_name("alternative"):
        if holds(clause, language.essential) or _needed_to_compile(language, node, clause):
            continue
        consequence = node.child_by_field_name("consequence")
        if lines := layout.lines_of(data, clause, clause):
            yield Edit(Kind.BRANCH, *layout.closed_up(data, *lines, is_first=False, is_last=True))
        elif consequence and data[consequence.end_byte :].startswith(b" else "):
            yield Edit(Kind.BRANCH, consequence.end_byte, clause.end_byte)


def _changes_types(language: Language, branch: Node) -> bool:
    """Whether the code after an `if` relies on it for a variable's type."""
    condition = branch.child_by_field_name("condition")
    settles = holds(branch, language.jumps) or _assigns(language, branch)
    return condition is not None and settles and narrows(language, condition)


def _assigns(language: Language, node: Node) -> bool:
    return any(
        each.type in language.assignments or "??=" in text_of(each.child_by_field_name("operator"))
        for each in walk(node)
    )


def _needed_to_compile(language: Language, branch: Node, clause: Node) -> bool:
    if language.narrows and (_assigns(language, clause) or holds(clause, language.jumps)):
        return True
    function = branch
    while function.type not in language.functions and function.parent:
        function = function.parent
    last = statements(function.child_by_field_name("body"))[-1:]
    ends_in_return = any(each.type == "return_statement" for each in last)
    return (
        language.must_return
        and not ends_in_return
        and function.child_by_field_name(language.result) is not None
    )
