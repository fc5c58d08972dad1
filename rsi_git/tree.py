"""The files of a commit or a working tree, with those of its submodules."""

import posixpath
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rsi_core.errors import RsiError, TooLarge, UsageError
from rsi_core.limits import MAX_SUBMODULES
from rsi_core.repositories import snapshot
from rsi_core.text import one_line
from rsi_git import entries
from rsi_git.entries import GITLINK, Entry, Listing
from rsi_git.repository import Repository, Submodule, settings
from rsi_git.writing import Writer

EVERYTHING = (".",)


def is_within(path: str, top: str) -> bool:
    return path == top or path.startswith(f"{top}/")


def overlapping(tops: Collection[str]) -> Callable[[str], bool]:
    """A test for whether a path lies within one of `tops`, or on the way to one."""
    below = tuple("" if top == "." else f"{top}/" for top in tops)
    above = {parent for top in tops for parent in _ancestors(top)}
    return lambda path: path in above or path.startswith(below)


@dataclass
class Tree(Listing):
    """A submodule is opened, and perhaps fetched, only when it is needed."""

    # The untracked repositories in a working tree, and how to read a submodule that is checked out there.
    nested: list[str] = field(default_factory=list)
    checked_out: Callable[[Submodule], "Tree | None"] = lambda _module: None
    _opened: dict[str, "Tree | None"] = field(default_factory=dict)

    @classmethod
    def of_commit(cls, repository: Repository, commit: str, prefix: str = "") -> "Tree":
        return cls(repository, entries.of_commit(repository.git, commit), commit, prefix)

    def files(self, tops: Collection[str] = EVERYTHING) -> dict[str, Entry]:
        """The files and links that lie within `tops`, or on the way to them."""
        overlaps = overlapping(tops)
        return {
            tree.prefix + path: entry
            for tree in self.parts(tops)
            for path, entry in tree.entries.items()
            if entry.mode != GITLINK and overlaps(tree.prefix + path)
        }

    def present(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that the tree has. One in a submodule that cannot be opened counts as missing."""
        found = set()
        for path in paths:
            with suppress(UsageError):
                found |= self.files([path]).keys() & {path}
        return found

    def differences(self, other: "Tree") -> set[str]:
        """The paths whose files may differ between two commits. New attributes can change any file below them."""
        ours, theirs = self.files(), other.files()
        paths = ours.keys() | theirs.keys()
        changed = {path for path in paths if ours.get(path) != theirs.get(path)}
        with_new_attributes = [
            posixpath.dirname(path) or "." for path in changed if path.endswith(".gitattributes")
        ]
        below = overlapping(with_new_attributes)
        return changed | {path for path in paths if below(path)}

    def parts(self, tops: Collection[str] = EVERYTHING) -> list["Tree"]:
        return self._parts(overlapping(tops))

    def left_out(self) -> list[str]:
        """A note on the folders that hold a repository but contribute no file."""
        parts = self.parts()
        paths = [path for tree in parts for path, opened in tree._opened.items() if opened is None]
        paths += [tree.prefix + path for tree in parts for path in tree.nested]
        names = one_line(", ".join(sorted(paths)), 300)
        note = f"probes lack these submodules or nested repositories, as a recursive clone does: {names}"
        return [note] if paths else []

    def write(self, folder: Path, paths: Collection[str], *, filtered: bool = True) -> list[str]:
        """Write some of the files into an empty folder. Returns notes for the user.

        Unless they are `filtered`, no filter runs, and Git LFS pointers stay as they are.
        """
        wanted = set(paths)
        above = {
            parent for path in {posixpath.dirname(path) for path in wanted} for parent in _ancestors(path)
        }
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            writers = [
                Writer(tree, own, folder, Path(scratch, str(number)))
                for number, tree in enumerate(self._parts(above.__contains__))
                if (own := [path for path in tree._files if tree.prefix + path in wanted])
            ]
            sizes = {path: size for writer in writers for path, size in writer.sizes().items()}
            snapshot.check_size(sizes)
            for writer in writers:
                writer.write()
            if not filtered:
                return []
            sizes |= {path: size for writer in writers for path, size in writer.lfs_sizes().items()}
            snapshot.check_size(sizes)
            return [note for writer in writers for note in writer.run_filters()]

    def _parts(self, is_needed: Callable[[str], bool]) -> list["Tree"]:
        parts = [self]
        for tree in parts:
            for module in tree._submodules:
                if is_needed(module.path) and (opened := tree._open(module)):
                    parts.append(opened)
                if len(parts) > MAX_SUBMODULES + 1:
                    raise TooLarge(f"The project has more than {MAX_SUBMODULES:,} submodules.")
        return parts

    def _open(self, module: Submodule) -> "Tree | None":
        if module.path not in self._opened:
            tree = self.checked_out(module)
            if tree is None and (repository := self.repository.submodule(module)):
                tree = Tree.of_commit(repository, module.commit, f"{module.path}/")
            self._opened[module.path] = tree
        return self._opened[module.path]

    @property
    def _files(self) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.mode != GITLINK]

    @cached_property
    def _submodules(self) -> list[Submodule]:
        if not (links := {path: entry for path, entry in self.entries.items() if entry.mode == GITLINK}):
            return []
        declared, own = self._gitmodules(), settings(self.repository.git)
        names = {
            posixpath.normpath(path): key.removeprefix("submodule.").removesuffix(".path")
            for key, path in declared.items()
            if key.startswith("submodule.") and key.endswith(".path")
        }
        modules = []
        for path, entry in links.items():
            name = names.get(path, "")
            url = declared.get(f"submodule.{name}.url", "") if name else ""
            optional = not url or (declared | own).get(f"submodule.{name}.update") == "none"
            modules.append(
                Submodule(snapshot.check_relative(self.prefix + path), entry.oid, name, url, optional)
            )
        return modules

    def _gitmodules(self) -> dict[str, str]:
        try:
            return self.settings_in(".gitmodules")
        except RsiError as error:
            raise UsageError(f"{self.prefix}.gitmodules cannot be read. Correct it. {error}") from None


def _ancestors(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)
