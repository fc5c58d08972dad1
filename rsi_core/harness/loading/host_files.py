"""The host files of a project: those outside its harness that decide what the host loads.

They are its settings, the packages and folders that those name, other agents' skills and rules, the rules of the
folders above, and ignore files. They are read from the disk, since the host also loads what git ignores.
"""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rsi_core.harness.folder import is_overlooked, real_links, real_paths
from rsi_core.harness.layout import is_suite
from rsi_core.harness.loading import declared
from rsi_core.harness.surface import Surface
from rsi_core.repositories.snapshot import inside
from rsi_core.text import one_line, storable
from rsi_core.text.masking import mask

# The name of a run's archive of them.
ARTIFACT = "host-files"
IGNORE_FILES = (".gitignore", ".ignore", ".fdignore")
AGENT_FOLDERS = (
    *(".pi", ".omp", ".agent", ".agents", ".claude", ".codex"),
    *(".cursor", ".gemini", ".github", ".opencode", ".windsurf"),
)
TEXTS = (".md", ".MD", ".mdc")
_CODE = (".js", ".mjs", ".cjs", ".ts")
# Beside scripts lie their tokens and keys, as JSON, PEM or the like.
_SCRIPTS = ("", ".sh", ".bash", ".zsh", ".fish", ".ps1", ".py", ".rb", ".pl", ".php", ".lua", ".R")
_NAMED_AS_SECRET = re.compile(r"(?i)(credentials?|secrets?|token|cookies|id_(rsa|dsa|ecdsa|ed25519))(\..*)?")
_LOGINS = (".npmrc", ".netrc", ".pypirc", ".git-credentials", "bunfig.toml")
_BARE_RULES = (".clinerules", ".cursorrules", ".windsurfrules")
_OMP_PLACES = (
    *(f"{top}/{name}" for top in AGENT_FOLDERS[1:] for name in ("skills", "rules", "RULES.md", "SYSTEM.md")),
    *(".github/instructions", ".gemini/system.md", *_BARE_RULES),
)
_PACKAGE_PARTS = ("extensions", "skills", "prompts", "rules")
_MARKETPLACE = ".omp/plugins/installed_plugins.json"
# Under "settings" these hold what the user has given each plugin, API keys included.
_PLUGIN_STATES = (".omp/plugins/omp-plugins.lock.json", ".omp/plugin-overrides.json")

# Says of a path below the top of a walk whether it is taken.
_Filter = Callable[[PurePosixPath], bool]


def of_review(label: str) -> str:
    return f"review-{label}.{ARTIFACT}"


def is_carried(path: str, surface: Surface) -> bool:
    """Whether a workspace gets a host file that its snapshot lacks. Any other could give a task's solution away."""
    return _is_agents(path) or posixpath.basename(path) in (*surface.layout.rules_names, *_BARE_RULES)


def _is_agents(path: str) -> bool:
    """Whether the path lies in a folder that is kept for an agent, and so is none of the project's source."""
    return not set(AGENT_FOLDERS).isdisjoint(path.split("/")[:-1])


@dataclass
class HostFiles:
    """Paths are from the repository's root, and lead through no link."""

    files: dict[str, Path] = field(default_factory=dict)
    # Each link, and where it finally leads.
    links: dict[str, str] = field(default_factory=dict)
    # Each file of settings, with only the keys that say what is loaded.
    settings: dict[str, bytes] = field(default_factory=dict)
    # Skills that go before the harness's own and lie outside the repository. Nothing here has looked at them.
    outside: list[str] = field(default_factory=list)
    # What the host loads for the user, and probes will lack.
    notes: list[str] = field(default_factory=list)

    def write(self, folder: Path, wanted: Callable[[str], bool] = bool) -> list[str]:
        """Fill an empty folder with the settings, the links and the `wanted` files. Returns their paths."""
        paths = sorted({*filter(wanted, self.files), *self.settings, *self.links})
        for path in paths:
            (target := folder / path).parent.mkdir(parents=True, exist_ok=True)
            if path in self.links:
                target.symlink_to(os.path.relpath(folder / self.links[path], target.parent))
            elif path in self.settings:
                target.write_bytes(self.settings[path])
            else:
                shutil.copy(self.files[path], target)
        return paths


def find(root: Path, subdir: str, surface: Surface) -> HostFiles:
    """Nothing outside `root` is read, whatever the project's settings and links name."""
    search, layout = _Search(root.resolve(), subdir), surface.layout
    for level in (PurePosixPath(subdir), *PurePosixPath(subdir).parents):
        for name in (*layout.rules_names, *(_OMP_PLACES if surface.host == "omp" else [".agents/skills"])):
            search.resources(str(level / name))
    for name in declared.SETTINGS[surface.host]:
        search.settings(name, surface)
    if surface.host == "omp":
        search.plugins()
    own = {*real_paths(surface, subdir), *real_links(surface, subdir)}
    search.ignore_files({*own, *(posixpath.join(subdir, top, "") for top in layout.surface_tops)})

    found = search.found
    found.files = {path: file for path, file in found.files.items() if path not in own}
    found.links = {path: target for path, target in found.links.items() if path not in own}
    if leaving := search.leaving:
        found.notes.append(
            f"probes will not have what {surface.host} loads from outside the repository: {_listed(leaving)}"
        )
    return found


def _listed(names: list[str]) -> str:
    return one_line(storable(mask(", ".join(dict.fromkeys(names)), [])), 300)


def _resource(path: PurePosixPath) -> bool:
    """Other files of a skill or an extension reach a probe only if git has them, since they may hold secrets."""
    if path.suffix in TEXTS or path.name == "package.json":
        return True
    is_script = path.suffix in _SCRIPTS and "scripts" in path.parts[:-1]
    return path.suffix in _CODE or (is_script and not _NAMED_AS_SECRET.fullmatch(path.name))


def _description(path: PurePosixPath) -> bool:
    """What the host reads to list the resources of a folder that may be the project's source."""
    return path.name == "SKILL.md" or (path.suffix in TEXTS and len(path.parts) == 1)


class _Search:
    def __init__(self, root: Path, subdir: str) -> None:
        self._root, self._subdir = root, subdir
        self._walked: set[tuple[str, _Filter]] = set()
        self.found = HostFiles()
        # The entries of settings that lead out of the repository.
        self.leaving: list[str] = []

    def settings(self, name: str, surface: Surface) -> None:
        host, real = surface.host, self._reach(posixpath.join(self._subdir, name))
        if not real or not (values := declared.loading_keys(host, declared.read(self._root / real))):
            return
        self.found.settings[real] = declared.serialised(name, values)
        # pi resolves a path from its folder, and omp from the project's.
        base = posixpath.join(self._subdir, surface.layout.folder if host == "pi" else "")
        for entry in declared.skill_folders(host, values):
            leaving = self._named(base, entry, self.resources)
            self.found.outside += leaving
        for entry in declared.paths(values.get("prompts")):
            self._named(base, entry, self.resources)
        for entry in declared.paths(values.get("extensions")):
            self._named(base, entry, self._package)
        sources = declared.packages(values)
        for entry in filter(declared.is_local, sources):
            self._named(base, entry, self._package)
        if remote := [source for source in sources if not declared.is_local(source)]:
            self._installed(base, remote)

    def plugins(self) -> None:
        self._walk(posixpath.join(self._subdir, ".omp/plugins"), bool, packages=True)
        for name in _PLUGIN_STATES:
            if real := self._reach(posixpath.join(self._subdir, name)):
                self.found.files.pop(real, None)
                if not _is_barred(PurePosixPath(real)) and (values := declared.read(self._root / real)):
                    self.found.settings[real] = declared.serialised(name, values | {"settings": {}})
        registry = self._reach(posixpath.join(self._subdir, _MARKETPLACE))
        # omp keeps a marketplace's plugins in the user's home, even those that one project installs.
        if registry and isinstance(names := declared.read(self._root / registry).get("plugins"), dict):
            self.found.files.pop(registry, None)
            self.leaving += names

    def resources(self, path: str) -> list[str]:
        return self._walk(path, _resource if _is_agents(path) else _description)

    def ignore_files(self, others: set[str]) -> None:
        paths = {*others, *self.found.files, *self.found.links}
        for folder in {parent for path in paths for parent in PurePosixPath(f"{path}x").parents}:
            for name in IGNORE_FILES:
                self._walk(str(folder / name), bool)

    def _named(self, base: str, entry: str, take: Callable[[str], list[str]]) -> list[str]:
        """Take what an entry of the settings names. Returns those of its paths that leave the repository."""
        entry = entry.strip()
        path = entry if entry.startswith("~") else posixpath.normpath(posixpath.join(base, entry))
        leaving = [path] if _leaves(path) else take(path)
        self.leaving += leaving
        return leaving

    def _package(self, path: str) -> list[str]:
        real = self._reach(path)
        if real is None or not os.path.isdir(self._root / real):
            return self.resources(path)
        if _is_agents(real):
            return self._walk(real, _resource)
        # The package may be the project itself, so only the parts that it declares are looked at.
        self._walk(manifest := posixpath.join(real, "package.json"), bool)
        values = declared.read(self._root / file) if (file := self._reach(manifest)) else {}
        stated = [each for key in ("pi", "omp") if isinstance(each := values.get(key), dict)]
        parts = [
            part for each in stated for kind in _PACKAGE_PARTS for part in declared.paths(each.get(kind))
        ]
        for part in (*parts, *_PACKAGE_PARTS):
            self._named(real, part or ".", self.resources)
        return []

    def _installed(self, base: str, sources: list[str]) -> None:
        for kind in ("npm", "git"):
            self.leaving += self._walk(posixpath.join(base, kind), bool, packages=True)
        top = f"{self._reach(base)}/"
        files = {path.removeprefix(top): file for path, file in self.found.files.items()}
        folders = {str(parent) for path in files if path.startswith("git/") for parent in Path(path).parents}
        if lacking := [source for source in sources if not declared.is_installed(source, files, folders)]:
            self.found.notes.append(
                f"pi's settings declare packages that are not installed in the project: {_listed(lacking)}. "
                'Probes lack them, unless "setup" runs `pi install --local --approve` for each'
            )

    def _reach(self, path: str) -> str | None:
        """Where a path leads, or None if that is outside the repository. The links on the way are taken."""
        at = self._root
        for name in PurePosixPath(path).parts:
            at /= name
            if os.path.islink(at):
                if (target := inside(self._root, at)) is None:
                    return None
                if not _is_barred(target.relative_to(self._root)) and os.path.exists(target):
                    self.found.links[self._name(at)] = self._name(target)
                at = target
        return self._name(at)

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._root))

    def _walk(self, top: str, wanted: _Filter, *, packages: bool = False) -> list[str]:
        """Take a file, or the `wanted` files of a folder. Returns the links that leave the repository."""
        leaving, pending = [], [(top, PurePosixPath())]
        while pending:
            path, below = pending.pop()
            real = self._reach(path)
            if real is None:
                leaving.append(path)
            elif _is_barred(PurePosixPath(real)):
                continue
            elif os.path.isfile(self._root / real):
                name = below if below.parts else PurePosixPath(posixpath.basename(path))
                if wanted(name) or name.name in (*IGNORE_FILES, *_BARE_RULES):
                    self.found.files[real] = self._root / real
            elif (real, wanted) not in self._walked:
                self._walked.add((real, wanted))
                names = _names(self._root / real, packages)
                pending += [(posixpath.join(real, name), below / name) for name in names]
        return leaving


def _leaves(path: str) -> bool:
    return path.startswith(("/", "~")) or path.split("/")[0] == ".."


def _is_barred(path: PurePosixPath | Path) -> bool:
    secret = path.name.startswith((".env", ".yarnrc")) or path.name in _LOGINS
    return secret or is_suite(path.name) or any(part.lower() == ".git" for part in path.parts)


def _names(folder: Path, packages: bool) -> Iterator[str]:
    """The hosts look for nothing in a hidden folder or in `node_modules`, but an installed package needs both."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if packages or name in IGNORE_FILES or not (name.startswith(".") or is_overlooked(name)):
                yield name
