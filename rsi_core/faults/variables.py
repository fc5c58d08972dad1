"""Whether dropping code would leave a variable or an import unused, or undeclared.

Go refuses to compile that, and in the other languages a linter would point at the fault.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from rsi_core.faults.languages import Language
from rsi_core.faults.syntax import parts, text_of, walk

_NAMES = {
    "identifier",
    "type_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
}
_GROUPS = {
    *("expression_list", "pattern_list", "tuple_pattern", "dotted_name", "aliased_import", "inc_statement"),
    *("dec_statement", "array_pattern", "object_pattern", "pair_pattern", "rest_pattern", "import_clause"),
    *("named_imports", "namespace_import", "import_specifier"),
}


@dataclass
class _Variable:
    # Go declares a package without naming it, and that has the offset -1.
    declared: int
    visible: range
    reads: list[int] = field(default_factory=list)
    writes: list[int] = field(default_factory=list)


class Variables:
    def __init__(self, language: Language, root: Node) -> None:
        self._by_name: dict[str, list[_Variable]] = defaultdict(list)
        self._mentions: list[tuple[int, _Variable]] = []
        targets: set[int] = set()
        names = []
        for node in walk(root):
            if node.type in language.declarations:
                for name in _targets(node, language.declarations[node.type]):
                    targets.add(name.start_byte)
                    self._declare(language, node, name)
            elif node.type in language.assignments:
                targets.update(name.start_byte for name in _targets(node, language.assignments[node.type]))
            elif node.type in _NAMES:
                names.append(node)
            elif node.type == "import_spec":
                # A package is nearly always named by some word of its path.
                for word in "".join(
                    each if each.isalnum() or each == "_" else " " for each in text_of(node)
                ).split():
                    self._by_name[word].append(_Variable(-1, range(root.end_byte)))
            elif node.type == "qualified_type":
                names += node.children_by_field_name("package")
        for name in names:
            self._mention(name, name.start_byte in targets)
        self._mentions.sort(key=lambda each: each[0])
        self._offsets = [offset for offset, _ in self._mentions]

    def survive(self, start: int, end: int) -> bool:
        """Whether all is well without those bytes."""
        dropped = range(start, end)
        for _, variable in self._mentions[
            bisect_left(self._offsets, start) : bisect_left(self._offsets, end)
        ]:
            still_read = any(offset not in dropped for offset in variable.reads)
            if variable.declared in dropped:
                if still_read or any(offset not in dropped for offset in variable.writes):
                    return False
            elif variable.reads and not still_read:
                return False
        return True

    def _declare(self, language: Language, declaration: Node, name: Node) -> None:
        scope = declaration
        while scope.type not in language.scopes and scope.parent:
            scope = scope.parent
        known = self._by_name[text_of(name)]
        # In `x := x + 1`, the second is an outer variable.
        begins = name.end_byte if scope is declaration else declaration.end_byte
        if value := declaration.child_by_field_name("right") or declaration.child_by_field_name("value"):
            begins = value.end_byte
        visible = range(begins if scope.parent else 0, scope.end_byte + 1)
        if all(each.visible.stop != visible.stop or each.declared < scope.start_byte for each in known):
            known.append(_Variable(name.start_byte, visible))

    def _mention(self, name: Node, is_target: bool) -> None:
        at = name.start_byte
        known = [
            each for each in self._by_name.get(text_of(name), ()) if at in each.visible or at == each.declared
        ]
        if known:
            variable = min(known, key=lambda each: len(each.visible))
            (variable.writes if is_target else variable.reads).append(at)
            self._mentions.append((at, variable))


def _targets(node: Node, field_name: str) -> Iterator[Node]:
    stack = list(node.children_by_field_name(field_name)) if field_name else [node]
    while stack:
        if (each := stack.pop()).type in _NAMES:
            yield each
        elif each.type in _GROUPS:
            stack += parts(each)
