"""Wrong operators and bounds."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from rsi_core.faults.fault import Kind
from rsi_core.faults.languages import Language
from rsi_core.faults.syntax import Edit, bare, callee, operator_of, parts, text_of, walk


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {other: one for one, other in pairs}


_ORDER = _both_ways(("<", "<="), (">", ">="))
_EQUALITY = _both_ways(("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in"))
_LOGIC = _both_ways(("&&", "||"), ("and", "or"))
# Each keeps its precedence, on which a formatter's spaces and parentheses depend.
_ARITHMETIC = _both_ways(("+", "-"), ("+=", "-=")) | {"/": "*", "//": "*", "*": "/", "%": "/"}
_SIZE = re.compile(r"len\(.*\)|.*\.(?:length|size)")
# In TypeScript, only these calls are known not to be type guards.
_PLAIN_TEST = re.compile(r".*\.(?:includes|has|test|startsWith|endsWith|some)")


def edits(language: Language, node: Node) -> Iterator[Edit]:
    if node.type in language.binary:
        yield from _binary(language, node)
    elif node.type == language.negation:
        yield from _negation(language, node)
    elif node.type in language.indexes:
        for part in parts(node):
            yield from _off_by_one(language, part)


def narrows(language: Language, condition: Node) -> bool:
    """Whether the compiler may take a type from it, so that the code would not compile if it changed."""
    stack = [condition] if language.narrows else []
    while stack:
        node = bare(stack.pop())
        operator = text_of(operator_of(node))
        if operator in _LOGIC or operator == "!":
            stack += parts(node)
        elif operator in _EQUALITY:
            if not any(_is_numeric(language, each) for each in parts(node)):
                return True
        elif not (
            operator in _ORDER or _SIZE.fullmatch(text_of(node)) or _PLAIN_TEST.fullmatch(callee(node))
        ):
            return True
    return False


def _binary(language: Language, node: Node) -> Iterator[Edit]:
    token, operands = operator_of(node), [bare(each) for each in parts(node)]
    if not token or len(operands) < 2:
        return
    operator = text_of(token)
    if language.narrows and operator in _EQUALITY and _is_compared_again(language, node):
        return
    has_literal = any(each.type in language.literals for each in operands)

    def swap(kind: Kind, table: dict[str, str]) -> Edit:
        return Edit(kind, token.start_byte, token.end_byte, table[operator].encode())

    if operator in _ORDER:
        yield swap(Kind.BOUND, _ORDER)
    elif operator in _EQUALITY:
        # JavaScript has `in`, and no `not in`.
        has_opposite = operator != "in" or node.type == "comparison_operator"
        if has_opposite and not narrows(language, node):
            yield swap(Kind.OPERATOR, _EQUALITY)
    elif operator in _LOGIC:
        if not has_literal and _stands_alone(node) and not narrows(language, node):
            yield swap(Kind.OPERATOR, _LOGIC)
    elif operator in _ARITHMETIC and not has_literal:
        # These also join, repeat and format strings and paths.
        if operator in ("-", "-=") or (
            any(_is_numeric(language, each) for each in operands) and not _joins(language, node)
        ):
            yield swap(Kind.OPERATOR, _ARITHMETIC)
        if operator in ("+", "-") and text_of(operands[1]) == "1" and _can_shrink(language, node):
            yield Edit(Kind.BOUND, parts(node)[0].end_byte, node.end_byte)
    if (operator in _ORDER or operator in _EQUALITY) and _stands_alone(node):
        for operand in operands:
            yield from _off_by_one(language, operand)


def _negation(language: Language, node: Node) -> Iterator[Edit]:
    operand = parts(node)[-1]
    doubled = node.type in (operand.type, node.parent and node.parent.type)
    negates = text_of(node.children[0]) in ("!", "not")
    if negates and not doubled and operand.type != "parenthesized_expression" and not narrows(language, node):
        yield Edit(Kind.OPERATOR, node.start_byte, operand.start_byte)


def _off_by_one(language: Language, node: Node) -> Iterator[Edit]:
    if node.type == language.number and (wrong := {"0": b"1", "1": b"0", "2": b"1"}.get(text_of(node))):
        yield Edit(Kind.BOUND, node.start_byte, node.end_byte, wrong)


def _is_numeric(language: Language, node: Node) -> bool:
    node = bare(node)
    return (
        node.type == language.number
        or text_of(operator_of(node)) == "-"
        or bool(_SIZE.fullmatch(text_of(node)))
    )


def _joins(language: Language, node: Node) -> bool:
    """Whether it continues a chain such as `"line " + name + 1`."""
    while node.type in language.binary:
        if any(each.type in language.literals for each in parts(node)):
            return True
        node = parts(node)[0]
    return False


def _stands_alone(node: Node) -> bool:
    """Whether it is no part of a chain of tests, and does not test one value twice.

    A change there mixes `&&` with `||`, or gives `x == 1 && x == 2`, which `go vet` and TypeScript refuse.
    """
    logic = node if text_of(operator_of(node)) in _LOGIC else node.parent
    if not logic or text_of(operator_of(logic)) not in _LOGIC:
        return True
    sides = parts(logic)
    if any(each and text_of(operator_of(each)) in _LOGIC for each in (*sides, logic.parent)):
        return False
    tested = [text_of(parts(side)[0]) for side in map(bare, sides) if text_of(operator_of(side)) in _EQUALITY]
    return len(tested) == len(set(tested))


def _is_compared_again(language: Language, node: Node) -> bool:
    """After `x === 1` has changed, TypeScript may know `x` to be 1 where its block goes on to ask for `x === 2`."""
    block = node
    while block.type not in language.blocks and block.parent:
        block = block.parent
    values = {text_of(each) for each in parts(node) if each.type != language.number}
    return any(
        each != node and text_of(operator_of(each)) in _EQUALITY and values & set(map(text_of, parts(each)))
        for each in walk(block)
    )


def _can_shrink(language: Language, node: Node) -> bool:
    """Without its `+ 1`, it must leave no idle parentheses, no `x = x`, and no spaces that a formatter would move."""
    parent = node.parent
    if parent and parent.type == "expression_list":
        parent = parent.parent
    if not parent or parent.type == "parenthesized_expression" or parent.type.startswith("slice"):
        return False
    first = parts(node)[0]
    itself = text_of(parent.child_by_field_name("left")) == text_of(first)
    return not itself and first.type not in (language.number, "parenthesized_expression")
