"""Reading a syntax tree, and the change that a fault makes to the bytes beneath it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node, Parser

from rsi_core.faults.fault import Kind
from rsi_core.faults.languages import Language

_AS_ASCII = bytes(range(128)) + b"x" * 128


class Edit(NamedTuple):
    kind: Kind
    start: int
    end: int
    after: bytes = b""


def parse(language: Language, data: bytes) -> Node:
    try:
        data.decode()
    except UnicodeDecodeError:
        # The grammars read UTF-8 only. This keeps every offset.
        data = data.translate(_AS_ASCII)
    return Parser(language.grammar).parse(data).root_node


def walk(root: Node, closed: Collection[str] = ()) -> Iterator[Node]:
    """The named nodes in order, without what lies within those of a `closed` type."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if node is root or node.type not in closed:
            stack += reversed(node.named_children)


def holds(root: Node, types: Collection[str]) -> bool:
    return any(node.type in types for node in walk(root))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def statements(body: Node | None) -> list[Node]:
    found = parts(body)
    return parts(found[0]) if found and found[0].type == "statement_list" else found


def bare(node: Node) -> Node:
    """Without parentheses, `await` or the statement around an expression."""
    wrappers = (
        "parenthesized_expression",
        "await",
        "await_expression",
        "expression_statement",
        "expression_list",
    )
    while node.type in wrappers and len(inner := parts(node)) == 1:
        node = inner[0]
    return node


def operator_of(node: Node) -> Node | None:
    """The operator between two operands. A chain such as `a < b < c` gives its first."""
    return node.child_by_field_name("operator") or node.child_by_field_name("operators")


def callee(node: Node) -> str:
    return text_of(node.child_by_field_name("function"))
