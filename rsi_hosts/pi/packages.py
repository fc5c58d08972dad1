"""The packages that a project's settings declare for pi."""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from rsi_core.harness.loading.host_files import Search, shown
from rsi_hosts.pi_family import declared, resources

_REMOTE = re.compile(r"\s*(npm:|git:|(https?|ssh|git)://)", re.I)
_LOGIN = re.compile(r'(https?://)[^/"]*@', re.I)
_NPM = re.compile(r"\s*npm:\s*(?P<name>@?[^@]+)(?:@(?P<version>.+))?")
_GIT = re.compile(
    r"\s*(?:git:(?!//))?\s*(?:\w+://)?(?:[^/@]+@)?(?:[^/:]+(?::\d+/|[/:]))??(?P<path>[^/:]+/[^@#]+)"
)


def without_logins(stated: object) -> object:
    """pi finds an installed package by its host and its path, so it does without the login in its address."""
    return json.loads(_LOGIN.sub(r"\1", json.dumps(stated)))


def take(search: Search, base: str, stated: object) -> None:
    entries = stated if isinstance(stated, list) else []
    sources = declared.texts([each.get("source") if isinstance(each, dict) else each for each in entries])
    for source in sources:
        if not _REMOTE.match(source):
            search.named(base, source, resources.take_package)
    if remote := list(filter(_REMOTE.match, sources)):
        _take_installed(search, base, remote)


def _take_installed(search: Search, base: str, sources: list[str]) -> None:
    for kind in ("npm", "git"):
        search.leaving += search.walk(posixpath.join(base, kind), bool, packages=True)
    top = f"{search.reach(base)}/"
    files = {path.removeprefix(top): file for path, file in search.found.files.items()}
    folders = {str(parent) for path in files if path.startswith("git/") for parent in Path(path).parents}
    if lacking := [source for source in sources if not _is_installed(source, files, folders)]:
        search.found.notes.append(
            f"pi's settings declare packages that are not installed in the project: {shown(lacking)}. "
            'Probes lack them, unless "setup" runs `pi install --local --approve` for each'
        )


def _is_installed(source: str, files: Mapping[str, Path], folders: set[str]) -> bool:
    """`files` and `folders` are those under `.pi/`. Offline, pi skips a missing package without a warning."""
    if npm := _NPM.fullmatch(source):
        manifest = files.get(f"npm/node_modules/{npm['name']}/package.json")
        pinned = re.fullmatch(r"\d+\.\d+\.\d+(-[\w.-]+)?", npm["version"] or "")
        return manifest is not None and (not pinned or declared.read(manifest).get("version") == pinned[0])
    git = _GIT.match(source)
    ending = f"/{git['path'].rstrip('/').removesuffix('.git')}" if git else None
    return ending is not None and any(each.startswith("git/") and each.endswith(ending) for each in folders)
