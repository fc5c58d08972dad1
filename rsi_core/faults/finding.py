"""The faults that a file could be given."""

from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from rsi_core.faults import bodies, expressions, layout, sources, statements
from rsi_core.faults.fault import Fault
from rsi_core.faults.hangs import Hangs
from rsi_core.faults.languages import Language, language_of
from rsi_core.faults.syntax import Edit, parse, text_of, walk
from rsi_core.faults.variables import Variables

# A task is a small patch.
MAX_LINES = 40


def find(path: str, data: bytes) -> list[Fault]:
    """In the file's order. `path` is relative to the project's folder."""
    language = language_of(path)
    if not language or not sources.may_hold_faults(path) or not sources.is_handwritten(data):
        return []
    root = parse(language, data)
    variables = Variables(language, root)
    found = {
        (edit.start, edit.end, edit.after): Fault(
            kind=edit.kind,
            path=path,
            function=name,
            line=data.count(b"\n", 0, edit.start) + 1,
            start=edit.start,
            before=data[edit.start : edit.end],
            after=edit.after,
        )
        for name, function in _functions(language, root)
        if not function.has_error
        for edit in _edits(language, data, variables, name, function)
    }
    return [found[key] for key in sorted(found)]


def functions(path: str, data: bytes) -> dict[str, bytes]:
    """The text of each function that could hold a fault, by the name that the fault would give it."""
    found: dict[str, bytes] = {}
    if (language := language_of(path)) and sources.may_hold_faults(path):
        for name, node in _functions(language, parse(language, data)):
            found[name] = found.get(name, b"") + data[node.start_byte : node.end_byte]
    return found


def _functions(language: Language, root: Node) -> Iterator[tuple[str, Node]]:
    """The outermost that have a name. One without, such as a module's wrapper, counts if it holds no such function."""
    stack = [("", root)]
    while stack:
        prefix, node = stack.pop()
        if node.type in language.functions:
            if name := _name(language, node):
                yield prefix + name, node
                continue
            if not any(each.type in language.functions and _name(language, each) for each in walk(node)):
                yield f"{prefix}(line {node.start_point[0] + 1})", node
                continue
        elif node.type in language.classes and (name := _name(language, node)):
            prefix += f"{name}."
        stack += [(prefix, child) for child in reversed(node.named_children)]


def _name(language: Language, node: Node) -> str:
    name = node.child_by_field_name("name")
    if not name and (parent := node.parent) and parent.type in language.namers:
        name = parent.child_by_field_name(language.namers[parent.type])
    if receiver := node.child_by_field_name("receiver"):
        owner = next((each for each in walk(receiver) if each.type == "type_identifier"), None)
        return f"{text_of(owner)}.{text_of(name)}"
    return "".join(text_of(name).split())


def _edits(
    language: Language, data: bytes, variables: Variables, name: str, function: Node
) -> Iterator[Edit]:
    hangs = Hangs(language, function, name)

    def is_fit(edit: Edit) -> bool:
        return (
            data.count(b"\n", edit.start, edit.end) <= MAX_LINES
            and not hangs.likely(edit)
            and variables.survive(edit.start, edit.end)
            and not (language.aligns_comments and layout.near_aligned_comment(data, edit.start, edit.end))
        )

    yield from islice(filter(is_fit, bodies.edits(language, data, function)), 1)
    for node in walk(function, language.opaque):
        yield from filter(is_fit, expressions.edits(language, node))
        yield from filter(is_fit, statements.edits(language, data, node))
