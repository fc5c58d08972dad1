"""Emptied functions. What is left is the function's own last `return`, or a plain value, and never a stub's marker."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rsi_core.faults import layout, syntax
from rsi_core.faults.fault import Kind
from rsi_core.faults.languages import Language
from rsi_core.faults.statements import is_docstring
from rsi_core.faults.syntax import Edit, holds, parts, text_of, walk

# Without these, nothing that uses the class or the package works.
_ESSENTIAL = ("constructor", "__init__", "__new__", "init", "main")
_NO_VALUE = ("", "None", "void", "Promise<void>")


def edits(language: Language, data: bytes, function: Node) -> Iterator[Edit]:
    """The ways to empty it, the most natural first."""
    body = function.child_by_field_name("body")
    if not body or body.type not in ("block", "statement_block") or holds(body, language.essential):
        return
    everything = syntax.statements(body)
    code = [each for each in everything if not is_docstring(each)]
    if len(code) < 2 or text_of(function.child_by_field_name("name")) in _ESSENTIAL:
        return
    ending = body.named_children[-1] if body.named_children[-1].is_extra else code[-1]
    if not (lines := layout.lines_of(data, code[0], ending)):
        return
    start, end = lines
    returns = [
        each for each in walk(body, language.functions) if each.type == "return_statement" and parts(each)
    ]
    types = _result_types(language, function)
    if not returns and types[0] in _NO_VALUE:
        if text_of(body).startswith("{") and text_of(body).endswith("}"):
            yield Edit(Kind.BODY, body.start_byte, body.end_byte, b"{}")
        elif is_docstring(everything[0]):
            yield Edit(Kind.BODY, *layout.closed_up(data, start, end, is_first=False, is_last=True))
        return
    margin = layout.indent(data, code[0]) or b""
    if (
        len(code) > 2
        and code[-1] in returns
        and not language.narrows
        and layout.indent(data, code[-1]) == margin
    ):
        yield Edit(Kind.BODY, start, layout.line_start(data, code[-1].start_byte))
    values = [_zero(language, data, each) for each in types]
    if all(values):
        semicolon = ";" if any(text_of(each).endswith(";") for each in returns) else ""
        newline = data[len(data[:end].rstrip(b"\r\n")) : end]
        yield Edit(
            Kind.BODY, start, end, margin + f"return {', '.join(values)}{semicolon}".encode() + newline
        )


def _result_types(language: Language, function: Node) -> list[str]:
    result = function.child_by_field_name(language.result)
    if not result or result.type != "parameter_list":
        return [text_of(result).lstrip(": ")]
    # Go's `(a, b int, err error)` has three.
    return [
        text_of(each.child_by_field_name("type"))
        for each in parts(result)
        for _ in range(len(each.children_by_field_name("name")) or 1)
    ] or [""]


def _zero(language: Language, data: bytes, type_name: str) -> str:
    """Empty if no value of that type is known."""
    value = next((value for pattern, value in language.zeros.items() if re.fullmatch(pattern, type_name)), "")
    return "''" if value == '""' and language.single_quotes and data.count(b"'") > data.count(b'"') else value
