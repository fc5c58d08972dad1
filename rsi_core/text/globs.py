"""Patterns as in `.gitignore`, matched in a time that is at most a pattern's length times a path's.

pathspec's own expressions try every place for every wildcard, so a line of 40 bytes can hold the interpreter's lock
for years. Here each wildcard but the last takes the shortest text that fits, and gives none of it back. No match is
lost, since the next wildcard takes up the rest.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import AnyStr, cast

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

Spec = GitIgnoreSpec

# What pathspec makes of `*`, and of a `**` at the start and further on. No literal text gives these.
_STAR = "[^/]*"
_FOLDERS = re.compile(f"({re.escape('(?:.+/)?')}|{re.escape('(?:/.+)?')})")


class _Pattern(GitIgnoreSpecPattern):
    @classmethod
    def pattern_to_regex(cls, pattern: AnyStr) -> tuple[AnyStr | None, bool | None]:
        regex, include = super().pattern_to_regex(pattern)
        return cast(
            "AnyStr | None", _without_backtracking(regex) if isinstance(regex, str) else regex
        ), include


def _without_backtracking(regex: str) -> str:
    start, *rest = _FOLDERS.split(regex)
    runs = list(zip(rest[::2], map(_with_atomic_stars, rest[1::2]), strict=True))
    atomic = [f"(?>{folders.replace('+', '+?')}?{names}(?=/))" for folders, names in runs[:-1]]
    # A folder's name may hold a line break.
    return "".join(["(?s)", _with_atomic_stars(start), *atomic, *map("".join, runs[-1:])])


def _with_atomic_stars(regex: str) -> str:
    start, *rest = regex.split(_STAR)
    return "".join(
        [start, *(f"(?>{_STAR}?{text})" for text in rest[:-1]), *(_STAR + text for text in rest[-1:])]
    )


def spec(lines: Iterable[str]) -> Spec:
    """As in git, a line that is no valid pattern matches nothing."""
    patterns = []
    for line in lines:
        with suppress(ValueError, re.error):
            patterns.append(_Pattern(line))
    # The other backends know no atomic groups.
    return Spec(patterns, backend="simple")


def is_valid(line: str) -> bool:
    return bool(spec([line]).patterns)


def check(lines: Iterable[str]) -> None:
    """Raises ValueError for a line that is no valid pattern."""
    for line in lines:
        if not is_valid(line):
            raise ValueError(f"Invalid git pattern: {line!r}")
