"""Reading the hosts' files of settings. JSON may hold comments, trailing commas and a BOM."""

import json
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.limits import MAX_SETTINGS_BYTES, MIB


def read_object(path: Path) -> dict[str, Any]:
    """The object in a file. One that is missing or blank holds nothing."""
    if not path.is_file():
        return {}
    _require_small(path)
    import json5  # Slow to import, and most commands read no settings.

    try:
        text = path.read_text("utf-8-sig")
        found = json5.loads(text, allow_duplicate_keys=False) if text.strip() else {}
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        reason = str(error).replace("<string>:", "line ")
        raise SettingsError(f"{path} is not valid JSON: {reason}") from None
    if not isinstance(found, dict):
        raise SettingsError(f"{path} must hold a JSON object, not {json.dumps(found):.40}")
    # json5 leaves an escaped surrogate pair as two characters, and json joins them.
    joined: dict[str, Any] = json.loads(json.dumps(found))
    return joined


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. One that is missing, or that holds anything else, counts as empty."""
    if not path.is_file():
        return {}
    _require_small(path)
    import yaml

    try:
        data = path.read_bytes()
        if _expanded_size(yaml.compose(data, yaml.SafeLoader), {}) > 2 * MAX_SETTINGS_BYTES:
            raise SettingsError(
                f"{path} is larger than the limit for settings, once its aliases are written out."
            )
        values = yaml.safe_load(data)
    except (OSError, RecursionError, yaml.YAMLError) as error:
        # YAML's own message quotes the line, which can hold a key.
        mark = getattr(error, "problem_mark", None)
        raise SettingsError(f"{path} cannot be read{f' at line {mark.line + 1}' if mark else ''}.") from None
    return values if isinstance(values, dict) else {}


def _expanded_size(node: Any, known: dict[int, int]) -> int:
    """The nodes and characters of a YAML document, with each alias counted as what it stands for."""
    if id(node) not in known:
        value = node if isinstance(node, tuple) else getattr(node, "value", "")
        inner = len(value) if isinstance(value, str) else sum(_expanded_size(each, known) for each in value)
        known[id(node)] = 1 + inner
    return known[id(node)]


def _require_small(path: Path) -> None:
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise SettingsError(
            f"{path} is larger than the limit of {MAX_SETTINGS_BYTES // MIB} MiB for settings."
        )


def read_rsi_object(path: Path) -> dict[str, Any] | None:
    """The `rsi` object of a settings file, or None if it has none."""
    whole = read_object(path)
    if misspelt := [key for key in whole if key != "rsi" and key.strip().lower() == "rsi"]:
        raise SettingsError(f'{path}: unknown key "{misspelt[0]}". The nearest valid one is "rsi"')
    found = whole.get("rsi")
    if found is not None and not isinstance(found, dict):
        raise SettingsError(f'{path}: "rsi" should be an object, not {json.dumps(found):.40}')
    return found
