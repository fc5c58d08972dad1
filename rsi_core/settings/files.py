"""Reading files of settings. JSON may hold comments, trailing commas and a BOM."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import HostName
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


def read_toml(path: Path) -> dict[str, Any]:
    """The table in a file. One that is missing holds nothing."""
    import tomllib

    try:
        if not path.is_file():
            return {}
        _require_small(path)
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML 1.0: {error}") from None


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


@dataclass(frozen=True)
class SettingsFile:
    """A file that may hold settings for rsi."""

    path: Path
    # The host whose file it is, with rsi's keys under `rsi`. A file of rsi's own has them at its top level.
    host: HostName | None = None
    # What messages call it, if not by its path.
    name: str | None = None
    # It counts as missing if a link leads out of this folder.
    within: Path | None = None

    @property
    def source(self) -> str:
        return self.name or str(self.path)

    def read(self) -> dict[str, Any] | None:
        """None if the file is missing, or is a host's and has nothing for rsi."""
        if not self._exists():
            return None
        try:
            return read_rsi_object(self.path) if self.host else _read_top_level(self.path)
        except SettingsError as error:
            raise SettingsError(str(error).replace(str(self.path), self.source)) from None
        except OSError as error:
            raise SettingsError(f"{self.source} cannot be read: {error.strerror}.") from None

    def has_settings(self) -> bool:
        try:
            return self.read() is not None if self.host else self._exists()
        except SettingsError:
            # The commands that need the settings report this. The others, such as `stop`, must go on working.
            return True

    def _exists(self) -> bool:
        return os.path.isfile(self.path) and (
            self.within is None or self.path.resolve().is_relative_to(self.within.resolve())
        )


def _read_top_level(path: Path) -> dict[str, Any]:
    found = read_object(path)
    if any(key.strip().lower() == "rsi" for key in found):
        raise SettingsError(f'{path}: the settings go at the top level of this file. Take them out of "rsi"')
    return found
