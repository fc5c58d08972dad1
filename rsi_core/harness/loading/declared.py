"""What a project's settings tell its host to load, besides the harness."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import HostName
from rsi_core.limits import MAX_SETTINGS_BYTES
from rsi_core.settings.files import read_yaml

# omp also reads the settings that a project keeps for other agents.
SETTINGS: dict[HostName, tuple[str, ...]] = {
    "pi": (".pi/settings.json",),
    "omp": (
        *(".omp/settings.json", ".omp/config.yml"),
        *(".claude/settings.json", ".cursor/settings.json", ".gemini/settings.json"),
    ),
}
# The other keys can hold secrets, or commands that the host would run.
_KEYS: dict[HostName, tuple[str, ...]] = {
    "pi": ("packages", "extensions", "skills", "prompts"),
    "omp": (
        *("skills", "skillful", "commands", "ttsr", "extensions"),
        *("disabledExtensions", "disabledProviders", "enabledProviders"),
    ),
}
_REMOTE = re.compile(r"\s*(npm:|git:|(https?|ssh|git)://)", re.I)
_LOGIN = re.compile(r'(https?://)[^/"]*@', re.I)
_NPM = re.compile(r"\s*npm:\s*(?P<name>@?[^@]+)(?:@(?P<version>.+))?")
_GIT = re.compile(
    r"\s*(?:git:(?!//))?\s*(?:\w+://)?(?:[^/@]+@)?(?:[^/:]+(?::\d+/|[/:]))??(?P<path>[^/:]+/[^@#]+)"
)


def read(file: Path) -> dict[str, Any]:
    """As for the host, a file counts as empty if it cannot be read, or has comments or trailing commas."""
    try:
        if file.suffix == ".yml":
            return read_yaml(file)
        is_readable = file.is_file() and file.stat().st_size <= MAX_SETTINGS_BYTES
        values = json.loads(file.read_text("utf-8-sig")) if is_readable else {}
    except (SettingsError, OSError, ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def loading_keys(host: HostName, values: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: values[key] for key in _KEYS[host] if key in values}
    if "packages" in kept:
        # pi finds an installed package by its host and its path, so it does without the login in its address.
        kept["packages"] = json.loads(_LOGIN.sub(r"\1", json.dumps(kept["packages"])))
    return kept


def serialised(name: str, values: Mapping[str, Any]) -> bytes:
    if not name.endswith(".yml"):
        return json.dumps(values).encode()
    import yaml

    # Unlike JSON, this keeps aliases, whose expansion can be of any size.
    return yaml.safe_dump(values).encode()


def paths(entries: object) -> Iterator[str]:
    """The files and folders in a list of resources. A pattern stands for the folder that it begins with."""
    for entry in _texts(entries):
        if not entry.startswith(("!", "-", "+", "builtin:")):
            yield posixpath.dirname(re.split(r"[*?]", entry)[0]) if re.search(r"[*?]", entry) else entry


def skill_folders(host: HostName, values: Mapping[str, Any]) -> list[str]:
    """Their skills go before the harness's own."""
    stated = values.get("skills")
    if host == "pi":
        # In pi's settings a pattern only filters what the other entries name.
        return list(paths([entry for entry in _texts(stated) if not re.search(r"[*?]", entry)]))
    return list(paths(stated.get("customDirectories"))) if isinstance(stated, dict) else []


def packages(values: Mapping[str, Any]) -> list[str]:
    stated = values.get("packages")
    entries = stated if isinstance(stated, list) else []
    return _texts([each.get("source") if isinstance(each, dict) else each for each in entries])


def is_local(source: str) -> bool:
    return not _REMOTE.match(source)


def is_installed(source: str, files: Mapping[str, Path], folders: set[str]) -> bool:
    """By the files and folders under `.pi/`. Offline, pi passes over a package that is not there, in silence."""
    if npm := _NPM.fullmatch(source):
        manifest = files.get(f"npm/node_modules/{npm['name']}/package.json")
        pinned = re.fullmatch(r"\d+\.\d+\.\d+(-[\w.-]+)?", npm["version"] or "")
        return manifest is not None and (not pinned or read(manifest).get("version") == pinned[0])
    git = _GIT.match(source)
    ending = f"/{git['path'].rstrip('/').removesuffix('.git')}" if git else None
    return ending is not None and any(each.startswith("git/") and each.endswith(ending) for each in folders)


def _texts(entries: object) -> list[str]:
    listed = entries if isinstance(entries, list) else []
    return [each for each in listed if isinstance(each, str) and each.strip() and each.isprintable()]
