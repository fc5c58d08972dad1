"""The files that a harness's names are looked for in."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from rsi_core.harness.guards.references.commands import TOOLS
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.guards.references.reference import is_file_name
from rsi_core.limits import MIB
from rsi_core.repositories.snapshot import inside


def reader(root: Path) -> Callable[[str], str]:
    """It gives nothing for a file that is binary or large, or that a link leads to from outside `root`."""

    @cache
    def read(path: str) -> str:
        with suppress(OSError):
            if (file := inside(root, root / path)) and file.is_file() and file.stat().st_size <= MIB:
                data = file.read_bytes()
                return "" if b"\0" in data else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return ""

    return read


@dataclass(frozen=True, kw_only=True)
class Repository(Project):
    # The paths that cannot be looked into: submodules, links to folders, and what a sparse checkout lacks.
    opaque: Collection[str]
    # The lines that hold any of these texts, from every file that is not prose.
    grep: Callable[[Collection[str]], str]

    @cached_property
    def names(self) -> set[str]:
        """The names of files, in lower case, of which every one can be read."""
        return {path.rpartition("/")[2].lower() for path in self.paths} - self._opaque_names

    @cached_property
    def _opaque_names(self) -> set[str]:
        return {posixpath.basename(path).lower() for path in self.opaque}

    def may_hide(self, text: str) -> bool:
        """Whether the text names a path that cannot be looked into."""
        return not self._opaque_names.isdisjoint(re.findall(r"[\w.-]*\w", text.lower()))

    def has_folder(self, path: str) -> bool:
        return f"/{path}/" in self._listing

    def lists(self, path: str) -> bool:
        """Unlike `has`, this needs a file or a folder that is really there."""
        return self._exists(path.rstrip("/"))

    def ignores(self, path: str) -> bool:
        """A text may give a path from the folder of any `.gitignore` that does not simply cover all in it."""
        top, _, rest = path.rstrip("/").partition("/")
        return any(
            spec.match_file(f"{path.rstrip('/')}/") and not spec.match_file("any")
            for folder, spec in self._ignore_files
            if not (folder and rest) or self.has_folder(f"{folder}{top}") or not self.has_folder(top)
        )

    def is_anchored(self, path: str, start: str) -> bool:
        """Whether its first two folders exist, or its first lies at most one level below a root or `start`."""
        top, *rest = path.split("/")
        if len(rest) > 1 and self.has_folder(f"{top}/{rest[0]}"):
            return True
        starts = ("", self.subdir, start)
        return bool(rest) and any(
            parent in starts or posixpath.dirname(parent) in starts for parent in self._parents.get(top, ())
        )

    def is_directly_in(self, name: str, start: str) -> bool:
        """Whether the path begins in the project's folder or in `start`."""
        return not self._parents.get(name.partition("/")[0], set()).isdisjoint((self.subdir, start))

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        """For each name of a file or a folder, the folders that have one."""
        found: dict[str, set[str]] = {}
        for path in self.paths:
            folder = path
            while folder:
                folder, _, name = folder.rpartition("/")
                if folder in (parents := found.setdefault(name, set())):
                    break
                parents.add(folder)
        return found

    def _exists(self, path: str) -> bool:
        """Most names are answered without going through every path."""
        if "/" not in path and path in self._parents:
            return True
        return (not is_file_name(path) or path.rpartition("/")[2] in self._parents) and super()._exists(path)

    def in_code(self, paths: Iterable[str]) -> set[str]:
        """Those that the code mentions, and so may write. One search of the repository serves them all."""
        names = {path: path.rstrip("/") for path in paths}
        lines = self.grep(set(names.values())) if names else ""
        return {path for path, name in names.items() if self._mentions(lines, name)}

    def _is_in_code(self, _name: str) -> bool:
        """`has` leaves this question to `in_code`."""
        return False

    def is_installed(self, name: str) -> bool:
        """Some package managers run an installed program in place of a script."""
        return name in self._programs or bool(TOOLS.fullmatch(name))

    @cached_property
    def _programs(self) -> set[str]:
        found: set[str] = set()
        for _, text in self._files(re.compile(r"package\.json")):
            with suppress(ValueError, AttributeError, TypeError, RecursionError):
                manifest = json.loads(text)
                packages = (*manifest.get("dependencies", ()), *manifest.get("devDependencies", ()))
                # The program of `@playwright/test` is `playwright`, and that of `@biomejs/biome` is `biome`.
                found.update(word for each in packages for word in re.split("[@/]", each) if word != "test")
                found.update(command.partition(" ")[0] for command in manifest.get("scripts", {}).values())
        return found
