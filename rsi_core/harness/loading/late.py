"""The rules that a host loads only once the agent reads a file that they are about, and how to make it do so."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from rsi_core.harness import imports, skills
from rsi_core.harness.layout import HostName
from rsi_core.harness.loading.expectations import Problem, squeezed
from rsi_core.harness.surface import File, Surface
from rsi_core.text import one_line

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


class Late(NamedTuple):
    path: str
    opener: str | None
    text: str


def openers(surface: Surface) -> dict[str, str | None]:
    """Each late file, with a path whose reading loads it. That is None if no file of the project could."""
    found: dict[str, str | None] = {}
    early = surface.always_on()
    for path in surface.files:
        if folder := surface.layout.nested_folder(path):
            opener: str | None = f"{folder}/{_NAME}.txt"
        elif patterns := surface.scope(path):
            opener = next(_matching(patterns), None)
        else:
            continue
        for each in surface.with_imports([path]):
            if each not in early and not found.get(each):
                found[each] = opener
    return found


def _matching(patterns: Iterable[str]) -> Iterator[str]:
    """A path of the project for each of the patterns."""
    for pattern in patterns:
        name = reduce(lambda text, rule: re.sub(rule[0], rule[1], text), _EXAMPLES, pattern)
        file = posixpath.normpath(f"{name}{_NAME}" if name.endswith("/") else name).lstrip("/")
        if file.isprintable() and {"", ".", "..", ".git"}.isdisjoint(file.split("/")) and file[0] != "!":
            yield file


def expected(before: Surface, after: Surface) -> list[Late]:
    """Each line that a change adds to a late file, and the description of each changed skill that is held back."""
    found, late = [], openers(after)
    for change in before.changes_to(after):
        if change.after and change.path in late:
            known = _lines(change.before) if change.before else []
            added = (line for line in _lines(change.after) if line not in known and squeezed(line))
            found += [Late(change.path, late[change.path], line) for line in added]
        elif (
            change.after
            and (patterns := skills.scope(after, change.path))
            and skills.is_offered(change.after)
        ):
            found.append(
                Late(change.path, next(_matching(patterns), None), str(skills.description(change.after)))
            )
    return found


def _lines(file: File) -> list[str]:
    return imports.own_text(file.text).split("\n")


def problems(lines: Iterable[Late], host: HostName, request: str) -> dict[str, Problem]:
    """The files that the host has not sent in `request`, which followed the reading of their openers."""
    found: dict[str, Problem] = {}
    sent = squeezed(request)
    for path, opener, text in lines:
        if opener is None:
            why = f"{host} would never load it, since its patterns match no path in the project"
            found.setdefault(path, Problem(why, "Give it a pattern that begins at the project's folder"))
        elif squeezed(text) not in sent:
            why = f'{host} does not send "{one_line(text, 80)}" once the agent has read {opener}'
            fix = "Its settings or another file may hide it, or the file may be too long"
            found.setdefault(path, Problem(why, fix))
    return found
