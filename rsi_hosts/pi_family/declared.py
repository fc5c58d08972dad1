"""What a project's settings tell its host to load, besides the harness."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.limits import MAX_SETTINGS_BYTES
from rsi_core.settings.files import read_yaml


def read(file: Path) -> dict[str, Any]:
    """The hosts take a file as empty if it cannot be read, or has comments or trailing commas. So does this."""
    try:
        if file.suffix == ".yml":
            return read_yaml(file)
        is_readable = file.is_file() and file.stat().st_size <= MAX_SETTINGS_BYTES
        values = json.loads(file.read_text("utf-8-sig")) if is_readable else {}
    except (SettingsError, OSError, ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def serialised(name: str, values: Mapping[str, Any]) -> bytes:
    if not name.endswith(".yml"):
        return json.dumps(values).encode()
    import yaml

    # Unlike JSON, this keeps aliases, whose expansion can be of any size.
    return yaml.safe_dump(values).encode()


def paths(entries: object) -> Iterator[str]:
    """The files and folders in a list of resources. A pattern stands for the folder that it begins with."""
    for entry in texts(entries):
        if not entry.startswith(("!", "-", "+", "builtin:")):
            yield posixpath.dirname(re.split(r"[*?]", entry)[0]) if re.search(r"[*?]", entry) else entry


def texts(entries: object) -> list[str]:
    listed = entries if isinstance(entries, list) else []
    return [each for each in listed if isinstance(each, str) and each.strip() and each.isprintable()]
