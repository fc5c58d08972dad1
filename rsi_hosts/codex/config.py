"""Reading Codex's files of settings, and which of their keys rsi passes on."""

import os
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError

from rsi_core.errors import SettingsError
from rsi_core.record import Record
from rsi_core.settings.files import read_toml

Values = dict[str, Any]

FILE = "config.toml"
PROFILE_ENDING = ".config.toml"
_SYSTEM = Path("/etc/codex")
# These decide what Codex loads of a project. None of them holds a secret, a command or a text for the model.
LOADING_KEYS = (
    *("project_doc_max_bytes", "project_doc_fallback_filenames", "model_context_window"),
    *("skills.include_instructions", "skills.max_context_tokens", "features.omit_skill_descriptions"),
    *("agents.enabled", "features.multi_agent", "features.multi_agent_v2.enabled", "features.hooks"),
)
# These shape the calls to a model.
CALLING_KEYS = (
    *("model_reasoning_summary", "model_verbosity"),
    *("model_auto_compact_token_limit", "tool_output_token_limit"),
)


class Table(Record):
    """The part of a table of settings that rsi uses."""

    model_config = ConfigDict(extra="ignore", strict=True)


T = TypeVar("T", bound=Table)


def of_user(folder: Path, profile: str | None = None) -> Values:
    """The settings that Codex has outside any project."""
    chosen = [folder / f"{profile}{PROFILE_ENDING}"] if profile else []
    return merged(*map(read_toml, [_SYSTEM / FILE, folder / FILE, *chosen, _SYSTEM / "managed_config.toml"]))


def profiles(folder: Path) -> list[str]:
    return sorted(file.name.removesuffix(PROFILE_ENDING) for file in folder.glob(f"*{PROFILE_ENDING}"))


def parse(kind: type[T], values: Mapping[str, Any], source: object) -> T:
    """The error names no value, since a value can be a key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key, why = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Input ")
        raise SettingsError(
            f'{source}: "{key}" {"is missing" if problem["type"] == "missing" else why}.'
        ) from None


def merged(*layers: Values) -> Values:
    """As Codex merges settings: tables key by key, and anything else whole. The last layer wins."""
    values: Values = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(values.get(key), dict)
            values[key] = merged(values[key], value) if both_tables else value
    return values


def picked(values: Values, keys: Iterable[str]) -> Values:
    """Only these dotted keys."""
    found = []
    for names in (key.split(".") for key in keys):
        value: Any = values
        for name in names:
            # `NAME = true` is short for a table with `enabled = true`.
            is_switch = name == "enabled" and isinstance(value, bool)
            value = value.get(name) if isinstance(value, dict) else value if is_switch else None
        if value is not None and not isinstance(value, dict):
            found.append(reduce(lambda inner, name: {name: inner}, reversed(names), value))
    return merged(*found)


def is_trusted(project: Path, folder: Path) -> bool:
    """Codex goes by its entry for the folder, or else by that for the repository. A worktree's is its main one's."""
    entries = of_user(folder).get("projects")
    stated = entries.items() if isinstance(entries, dict) else ()
    levels = {
        os.path.realpath(path): each.get("trust_level") for path, each in stated if isinstance(each, dict)
    }
    top = next((each for each in (project, *project.parents) if (each / ".git").exists()), project)
    places = [project, top]
    if (top / ".git").is_file():
        own = (top / ".git").read_text(errors="replace").removeprefix("gitdir:").strip()
        places.append(top / own.partition("/.git/worktrees/")[0])
    return next(filter(None, (levels.get(os.path.realpath(place)) for place in places)), None) == "trusted"
