"""The list of skills that Codex gives the model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SKILL = re.compile(r"^- (.+?):( .*)? \(file: (.+)\)$", re.MULTILINE)
# A long path begins with the alias of its folder.
_ALIAS = re.compile(r"^- `(r\d+)` = `(.+)`$", re.MULTILINE)


class Skill(NamedTuple):
    name: str
    # It is empty if Codex shows only names.
    description: str
    path: str


def parse(text: str) -> Iterator[Skill]:
    folders: dict[str, str] = dict(_ALIAS.findall(text))
    for name, description, path in _SKILL.findall(text):
        first, slash, rest = path.partition("/")
        yield Skill(name, description.strip(), folders.get(first, first) + slash + rest)
