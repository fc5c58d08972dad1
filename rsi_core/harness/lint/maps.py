"""The maps that a text gives of its project: drawn trees, and lists or tables whose entries begin with a path."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.token import Token

from rsi_core.harness.guards.references.reference import evident_path

_BRANCH = re.compile(r"[\s│|]*(?:[├└]─+|[|`+\\]--+) *")
# An icon may come before the name. After it comes a comment or another name, and not a second word of the same name.
_DRAWN = re.compile(r"(?:[^\x00-\x7f\w]+ )?(\S+)(?: *\Z|\s\s| [^\w\s])")
_LISTED = re.compile(r"[*_\[]*`([^`\s]+)`[*_]*(?:\]\S*)?(?: *\Z| *[:：(（—–→]| +-+ )")


class Entry(NamedTuple):
    line: int
    name: str
    # In a tree, the folders that it is drawn in, outermost first.
    folders: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return posixpath.join(*self.folders, self.name)


def find(tokens: Sequence[Token]) -> Iterator[list[Entry]]:
    """The lists and tables under one heading make one map."""
    listed: list[Entry] = []
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            yield listed
            listed = []
        elif token.type in ("fence", "code_block") and token.map:
            yield list(_drawn(token.content, token.map[0] + 1 + (token.type == "fence")))
        elif token.type == "inline" and token.map and tokens[at - 2].type in ("list_item_open", "tr_open"):
            found = _LISTED.match(token.content)
            if found and (path := evident_path(found[1])):
                listed.append(Entry(token.map[0] + 1, path))
    yield listed


def _drawn(text: str, first: int) -> Iterator[Entry]:
    above: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), first):
        if branch := _BRANCH.match(line):
            above = [(column, name) for column, name in above if column < branch.end()]
            word = _DRAWN.match(line, branch.end())
            if word and (path := evident_path(word[1])):
                yield Entry(number, path, tuple(name for _, name in above))
            above.append((branch.end(), word[1].strip("/") if word else "?"))
        elif root := re.match(r"\s*(?:[^\x00-\x7f\w]+ )?(\S*[\w>}\]*])/(?:\s|\Z)", line):
            above = [(0, root[1].removeprefix("./"))]
        elif line.strip(" │|") and not line.lstrip().startswith(("│", "|", "#")):
            above = []
