"""The rules that a host loads only once the agent reads a file that they are about, and how to make it do so."""

import posixpath
import re
from collections.abc import Iterator

from rsi_core.harness import imports, skills
from rsi_core.harness.surface import Surface

_NAME = "rsi-load-check"
# What a pattern's braces, classes and wildcards are replaced with, in order.
_EXAMPLES = (
    (r"\{([^{},]*)[^{}]*\}", r"\1"),
    (r"\[[!^][^\]]*\]", "_"),
    (r"\[([^\]])[^\]]*\]", r"\1"),
    (r"\*\*/", ""),
    (r"\*+", _NAME),
    (r"\?", "x"),
)


def openers(surface: Surface) -> dict[str, str | None]:
    """Each late file, with a path whose reading loads it. That is None if no file of the project could."""
    found: dict[str, str | None] = {}
    early = surface.always_on()
    for path in surface.files:
        if folder := surface.layout.nested_folder(path):
            opener: str | None = f"{folder}/{_NAME}.txt"
        elif surface.is_scoped(path):
            opener = next(_matching(surface, path), None)
        else:
            continue
        for each in surface.with_imports([path]):
            if each not in early and not found.get(each):
                found[each] = opener
    return found


def _matching(surface: Surface, path: str) -> Iterator[str]:
    """A path of the project for each of the rule's patterns."""
    for pattern in skills.patterns(surface.files[path], str(surface.layout.scope_key)):
        for wildcard, example in _EXAMPLES:
            pattern = re.sub(wildcard, example, pattern)
        file = posixpath.normpath(f"{pattern}{_NAME}" if pattern.endswith("/") else pattern).lstrip("/")
        if file.isprintable() and {"", ".", "..", ".git"}.isdisjoint(file.split("/")) and file[0] != "!":
            yield file


def lines(surface: Surface, path: str) -> list[str]:
    """What the model gets of a late file."""
    return imports.own_text(surface.files[path].text).split("\n")
