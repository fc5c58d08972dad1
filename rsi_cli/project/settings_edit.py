"""Setting rsi's keys in a settings file, while every other byte stays as it was."""

import errno
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rsi_core import atomic
from rsi_core.errors import DiskFull, SettingsError
from rsi_core.settings.files import SettingsFile

_TOKEN = re.compile(
    r"""(?P<comment> //[^\r\n]* | /\*.*?\*/ )
      | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
      | [][{}:,] | [^][{}:,/\s\ufeff]+""",
    re.VERBOSE | re.DOTALL,
)
_NEWLINE = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class _Member:
    key: str
    key_start: int
    start: int
    end: int


@dataclass(frozen=True)
class _Object:
    start: int
    # Where the closing brace is.
    close: int
    members: list[_Member]
    trailing_comma: bool

    def get(self, key: str) -> _Member | None:
        return next((member for member in self.members if member.key == key), None)


def update(file: SettingsFile, values: Mapping[str, object]) -> None:
    """Write `values` into a file that is missing or that can be read: all of them, or none."""
    path, change = file.path, edit if file.host else edit_top_level
    try:
        target = Path(os.path.realpath(path))
        text = target.read_bytes().decode() if target.exists() else ""
        target.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(target, change(text, values), durable=True)
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else SettingsError
        raise kind(f"Could not write {path}: {error.strerror} ({error.filename or path.parent})") from None


def edit_top_level(text: str, values: Mapping[str, object]) -> str:
    if not any(_tokens(text)):
        text = text.rstrip() + "{}" + _newline(text)
    for key, value in values.items():
        text = _set(text, _object(text), key, value)
    return text


def edit(text: str, values: Mapping[str, object]) -> str:
    """In a host's file, the keys go in the object `rsi`."""
    text = edit_top_level(text, {})
    rsi = _object(text).get("rsi")
    if rsi is None or text[rsi.start] != "{":
        text = _set(text, _object(text), "rsi", {})
    for key, value in values.items():
        rsi = _object(text).get("rsi")
        assert rsi is not None
        text = _set(text, _object(text, rsi.start), key, value)
    return text


def _set(text: str, parent: _Object, key: str, value: object) -> str:
    encoded = json.dumps(value, ensure_ascii=False)
    if member := parent.get(key):
        return text[: member.start] + encoded + text[member.end :]

    entry = f"{json.dumps(key)}: {encoded}{',' if parent.trailing_comma else ''}"
    # Insert after any comment, so that the comment stays beside the member that it describes.
    at = len(text[: parent.close].rstrip())
    lead, tail = _spacing(text, parent, at)
    text = text[:at] + lead + entry + tail + text[parent.close :]
    if parent.members and not parent.trailing_comma:
        end = parent.members[-1].end
        text = f"{text[:end]},{text[end:]}"
    return text


def _spacing(text: str, parent: _Object, at: int) -> tuple[str, str]:
    """The white space before a new last member, and between it and the closing brace."""
    newline, tail = _newline(text), text[at : parent.close]
    if parent.members:
        if not _NEWLINE.search(text, parent.start, parent.close):
            return " ", tail
        return newline + _indent(text, parent.members[-1].key_start), tail
    root = _object(text)
    if root.members and not _NEWLINE.search(text, root.start, root.close):
        return "", tail
    step = _indent(text, root.members[0].key_start) if root.members else "  "
    outer = _indent(text, parent.start)
    return newline + outer + step, newline + outer


def _object(text: str, start: int = 0) -> _Object:
    """The first object from `start` on."""
    tokens = _tokens(text, start)
    opening = previous = next(tokens)
    members = []
    while (token := next(tokens))[0] != "}":
        previous = token
        if token[0] != ",":
            _colon, first = next(tokens), next(tokens)
            members.append(_Member(_key(token[0]), token.start(), first.start(), _end(first, tokens)))
    return _Object(opening.start(), token.start(), members, trailing_comma=previous[0] == ",")


def _end(token: re.Match[str], rest: Iterator[re.Match[str]]) -> int:
    """Where the value that begins with `token` ends."""
    depth = 0
    while depth := depth + (token[0] in ("{", "[")) - (token[0] in ("}", "]")):
        token = next(rest)
    return token.end()


def _tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["comment"])


def _key(token: str) -> str:
    import json5  # Slow to import, and most commands edit no settings.

    [key] = json5.loads(f"{{{token}: 0}}")
    return str(key)


def _newline(text: str) -> str:
    return found[0] if (found := _NEWLINE.search(text)) else "\n"


def _indent(text: str, position: int) -> str:
    line = _NEWLINE.split(text[:position])[-1]
    return line.removesuffix(line.lstrip(" \t"))
