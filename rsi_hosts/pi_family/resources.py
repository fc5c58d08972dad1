"""Which files of a folder of skills, prompts or extensions are host files."""

import os
import posixpath
import re
from pathlib import PurePosixPath

from rsi_core.harness.loading.host_files import Search
from rsi_hosts.pi_family import declared

AGENT_FOLDERS = (
    *(".pi", ".omp", ".agent", ".agents", ".claude", ".codex"),
    *(".cursor", ".gemini", ".github", ".opencode", ".windsurf"),
)
TEXTS = (".md", ".MD", ".mdc")
BARE_RULES = (".clinerules", ".cursorrules", ".windsurfrules")
_CODE = (".js", ".mjs", ".cjs", ".ts")
# Only these endings are taken from a folder of scripts, which may also hold keys in JSON or PEM files.
_SCRIPTS = ("", ".sh", ".bash", ".zsh", ".fish", ".ps1", ".py", ".rb", ".pl", ".php", ".lua", ".R")
_NAMED_AS_SECRET = re.compile(r"(?i)(credentials?|secrets?|token|cookies|id_(rsa|dsa|ecdsa|ed25519))(\..*)?")
_PACKAGE_PARTS = ("extensions", "skills", "prompts", "rules")


def is_in_agent_folder(path: str) -> bool:
    """Whether the path lies in a folder that is kept for an agent, and so is none of the project's source."""
    return not set(AGENT_FOLDERS).isdisjoint(path.split("/")[:-1])


def take(search: Search, path: str) -> list[str]:
    """Returns the links that leave the repository."""
    return search.walk(path, _is_resource if is_in_agent_folder(path) else _is_description)


def take_package(search: Search, path: str) -> list[str]:
    real = search.reach(path)
    if real is None or not os.path.isdir(search.root / real):
        return take(search, path)
    if is_in_agent_folder(real):
        return search.walk(real, _is_resource)
    # The package may be the project itself, so only the parts that it declares are looked at.
    search.walk(manifest := posixpath.join(real, "package.json"), bool)
    values = declared.read(search.root / file) if (file := search.reach(manifest)) else {}
    stated = [each for key in ("pi", "omp") if isinstance(each := values.get(key), dict)]
    parts = [part for each in stated for kind in _PACKAGE_PARTS for part in declared.paths(each.get(kind))]
    for part in (*parts, *_PACKAGE_PARTS):
        search.named(real, part or ".", take)
    return []


def _is_resource(path: PurePosixPath) -> bool:
    """Other files of a skill or an extension reach a probe only if git has them, since they may hold secrets."""
    if path.suffix in TEXTS or path.name in ("package.json", *BARE_RULES):
        return True
    is_script = path.suffix in _SCRIPTS and "scripts" in path.parts[:-1]
    return path.suffix in _CODE or (is_script and not _NAMED_AS_SECRET.fullmatch(path.name))


def _is_description(path: PurePosixPath) -> bool:
    """What the host reads to list the resources of a folder that may be the project's source."""
    return path.name in ("SKILL.md", *BARE_RULES) or (path.suffix in TEXTS and len(path.parts) == 1)
