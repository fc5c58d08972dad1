"""Whether a change to a project's manifests needs `setup` to run again."""

import json
import posixpath
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rsi_core.judging.files import Files, decode, text_of
from rsi_core.judging.names import LOCK_FILES

_INSTALLED_FROM = re.compile(
    r"(?i)dependenc|^((require|autoload)(-dev)?|group|overrides|resolutions|sources|entry-points)$"
)


def differ(start: Files, changed: Mapping[str, bytes | None]) -> bool:
    """A lock file alone does not count, since it also changes with the project's own version."""
    return any(
        _declared(path, text_of(start, path)) != _declared(path, decode(data or b""))
        for path, data in changed.items()
        if posixpath.basename(path) not in LOCK_FILES
    )


def _declared(path: str, text: str) -> object:
    with suppress(ValueError, RecursionError):
        if path.endswith((".json", ".toml")):
            return _within(json.loads(text or "{}") if path.endswith(".json") else tomllib.loads(text))
    return [line for line in text.splitlines() if not re.match(r"\s*(#|version\s*=|$)", line)]


def _within(table: Any) -> dict[str, object]:
    items = table.items() if isinstance(table, dict) else ()
    found = {key: value if _INSTALLED_FROM.search(key) else _within(value) for key, value in items}
    return {key: value for key, value in found.items() if value}
