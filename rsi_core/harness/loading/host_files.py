"""The host files of a project: those outside its harness that decide what the host loads.

They are its settings, the packages and folders that those name, other agents' skills and rules, the rules of the
folders above, and ignore files. They are read from the disk, since the host also loads what git ignores.
"""

import os
import posixpath
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol

from rsi_core.harness import extent, host_settings
from rsi_core.harness.file_names import LOGIN_FILES, SERVERS, is_document, is_generated_or_private
from rsi_core.harness.folder import real_links, real_paths
from rsi_core.harness.layout import is_suite
from rsi_core.harness.surface import Surface
from rsi_core.repositories.snapshot import inside
from rsi_core.text import one_line, storable
from rsi_core.text.masking import mask

# The name under which a run stores its host files.
ARTIFACT = "host-files"
IGNORE_FILES = (".gitignore", ".ignore", ".fdignore")

# Whether a walk takes a file, by its path below the top of that walk.
Filter = Callable[[PurePosixPath], bool]


def of_review(label: str) -> str:
    return f"review-{label}.{ARTIFACT}"


@dataclass
class HostFiles:
    """Paths are from the repository's root, and lead through no link."""

    files: dict[str, Path] = field(default_factory=dict)
    # Each link, and where it finally leads.
    links: dict[str, str] = field(default_factory=dict)
    # Each file of settings, with only the keys that say what is loaded, and each subagent without its logins.
    settings: dict[str, bytes] = field(default_factory=dict)
    # The paths of skills outside the repository that take precedence over the harness's. They are not read here.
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


class Collector(Protocol):
    def collect(self, search: "Search") -> None:
        """Take the files that decide what this host loads."""


def find(host: Collector, root: Path, subdir: str, surface: Surface) -> HostFiles:
    """Nothing outside `root` is read, whatever the project's settings and links name."""
    host.collect(search := Search(root.resolve(), subdir))
    own = {*real_paths(surface, subdir), *real_links(surface, subdir)}
    search.ignore_files({*own, *(posixpath.join(subdir, top, "") for top in surface.layout.surface_tops)})

    found = search.found
    # The search takes settings only in part, and a host's personal files not at all.
    guarded = (*surface.layout.private, *surface.layout.tops("settings"))
    own |= {path for path in found.files if f"/{path}".endswith(tuple(f"/{name}" for name in guarded))}
    is_guarded = host_settings.guarded(surface.layout, root, subdir)
    found.files = {path: file for path, file in found.files.items() if not (path in own or is_guarded(file))}
    for path in [path for path in found.files if host_settings.is_subagent(surface.layout, path)]:
        data = host_settings.without_logins(surface.layout, path, found.files[path].read_bytes())
        if host_settings.is_partial(data):
            del found.files[path]
            found.settings[path] = data
    found.links = {path: target for path, target in found.links.items() if path not in own}
    if leaving := [*search.leaving, *_imports_outside(surface, subdir)]:
        found.notes.append(
            f"probes will not have what {surface.host} loads from outside the repository: {shown(leaving)}"
        )
    for name in surface.layout.tops("settings"):
        values = host_settings.read(name, file) if (file := inside(root, root / subdir / name)) else None
        if variables := list(host_settings.withheld_variables(surface.layout, values or {})):
            found.notes.append(
                f"probes will not have these variables of {name}, which may be secret: {shown(variables)}"
            )
    return found


def _imports_outside(surface: Surface, subdir: str) -> Iterator[str]:
    for path in filter(is_document, extent.mentions(surface)):
        if path.startswith("~") or _leaves(posixpath.normpath(posixpath.join(subdir, path))):
            yield path


def shown(names: list[str]) -> str:
    return one_line(storable(mask(", ".join(dict.fromkeys(names)), [])), 300)


class Search:
    """Takes files from a repository, but none that holds logins or a suite, and none that lies outside."""

    def __init__(self, root: Path, subdir: str) -> None:
        self.root, self.subdir = root, subdir
        self._walked: set[tuple[str, Filter]] = set()
        self.found = HostFiles()
        # The entries of settings that lead out of the repository.
        self.leaving: list[str] = []

    def ignore_files(self, others: set[str]) -> None:
        paths = {*others, *self.found.files, *self.found.links}
        for folder in {parent for path in paths for parent in PurePosixPath(f"{path}x").parents}:
            for name in IGNORE_FILES:
                self.walk(str(folder / name), bool)

    def named(self, base: str, entry: str, take: Callable[["Search", str], list[str]]) -> list[str]:
        """Take what an entry of the settings names. Returns those of its paths that leave the repository."""
        entry = entry.strip()
        path = entry if entry.startswith("~") else posixpath.normpath(posixpath.join(base, entry))
        leaving = [path] if _leaves(path) else take(self, path)
        self.leaving += leaving
        return leaving

    def reach(self, path: str) -> str | None:
        """Where a path leads, or None if that is outside the repository. The links on the way are taken."""
        at = self.root
        for name in PurePosixPath(path).parts:
            at /= name
            if os.path.islink(at):
                if (target := inside(self.root, at)) is None:
                    return None
                if not is_barred(target.relative_to(self.root)) and os.path.exists(target):
                    self.found.links[self._name(at)] = self._name(target)
                at = target
        return self._name(at)

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def walk(self, top: str, wanted: Filter, *, packages: bool = False) -> list[str]:
        """Take a file, or the `wanted` files of a folder. Returns the links that leave the repository."""
        leaving, pending = [], [(top, PurePosixPath())]
        while pending:
            path, below = pending.pop()
            real = self.reach(path)
            if real is None:
                leaving.append(path)
            elif is_barred(PurePosixPath(real)):
                continue
            elif os.path.isfile(self.root / real):
                name = below if below.parts else PurePosixPath(posixpath.basename(path))
                if wanted(name) or name.name in IGNORE_FILES:
                    self.found.files[real] = self.root / real
            elif (real, wanted) not in self._walked:
                self._walked.add((real, wanted))
                names = _names(self.root / real, packages)
                pending += [(posixpath.join(real, name), below / name) for name in names]
        return leaving


def _leaves(path: str) -> bool:
    return path.startswith(("/", "~")) or path.split("/")[0] == ".."


def is_barred(path: PurePosixPath | Path) -> bool:
    secret = path.name.startswith((".env", ".yarnrc")) or path.name in (*LOGIN_FILES, SERVERS, "bunfig.toml")
    return secret or is_suite(str(path)) or any(part.lower() == ".git" for part in path.parts)


def _names(folder: Path, packages: bool) -> Iterator[str]:
    """The hosts look for nothing in a hidden folder or in `node_modules`, but an installed package needs both."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if (
                packages
                or name in IGNORE_FILES
                or not (name.startswith(".") or is_generated_or_private(name))
            ):
                yield name
