"""What one run of `setup` depended on in a project's files, and what it changed there."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rsi_core.judging import own_version
from rsi_core.judging.files import parents
from rsi_worker.workspaces.contents import Entry

# Paths are relative to the repository's root, which is the empty path. They may hold bytes that are no UTF-8, which
# pydantic refuses, so these types are dataclasses.


@dataclass(frozen=True)
class Trace:
    """The report of `sandbox/tracer.py`."""

    # Each path that was named, whether or not it exists, and by how many processes.
    used: dict[str, int]
    listed: list[str]
    moved: list[str]


@dataclass(frozen=True)
class Inputs:
    """`setup` cannot tell apart two trees that agree in these. Each is a list of paths, but for the last."""

    # The kind of each, and a file's mode and bytes or a link's target.
    entries: list[str]
    # The name and kind of each entry in these folders.
    listings: list[str]
    # These with all that lies below them.
    subtrees: list[str]
    # Whether npm's manifest and lock file count only without the project's own version.
    any_version: bool

    def include(self, file: str) -> bool:
        """Whether the bytes of this file are among them."""
        return file in self.entries or not {"", file, *parents(file)}.isdisjoint(self.subtrees)


class Tree:
    """A workspace's files, as they are before `setup`. `.git` is among them, since `setup` may read it."""

    def __init__(self, top: Path, subdir: str, setup: str) -> None:
        self._top = top
        self._about: dict[str, os.stat_result] = {}
        self._names: dict[str, list[str]] = {}
        self._marks: dict[str, str] = {}
        pending = [""]
        while pending:
            path = pending.pop()
            about = self._about[path] = os.lstat(place := os.path.join(top, path))
            self._marks[path] = _mark(place, about)
            if stat.S_ISDIR(about.st_mode):
                self._names[path] = sorted(os.listdir(place))
                pending += self._children(path)
        manifest, lock = (
            Entry(str(top / subdir / name), False).data for name in (own_version.MANIFEST, own_version.LOCK)
        )
        texts = own_version.left_out(setup, self._names.get(subdir, ()), manifest, lock)
        self._without_version = {posixpath.join(subdir, name): text for name, text in texts.items()}

    def fingerprint(self, inputs: Inputs) -> str:
        marks = self._marks | self._without_version if inputs.any_version else self._marks
        entries = [marks.get(path) for path in inputs.entries]
        listings = [
            [(child, stat.S_IFMT(self._about[child].st_mode)) for child in self._children(path)]
            for path in inputs.listings
        ]
        subtrees = [[(each, self._marks.get(each)) for each in self._below(path)] for path in inputs.subtrees]
        return hashlib.sha256(ascii((entries, listings, subtrees)).encode()).hexdigest()

    def changes(self) -> list[str]:
        """The paths that have been added, changed or removed since. A folder stands for all that it holds."""
        changed, pending = [], [""]
        while pending:
            folder = pending.pop()
            for name in {*self._names[folder], *os.listdir(self._top / folder)}:
                old = self._about.get(path := posixpath.join(folder, name))
                new = os.lstat(place) if os.path.lexists(place := self._top / path) else None
                if old is None or new is None or _stamp(old) != _stamp(new):
                    changed.append(path)
                elif path in self._names:
                    pending.append(path)
        return sorted(changed)

    def inputs(self, trace: Trace, changed: Sequence[str]) -> Inputs:
        subtrees = {*trace.moved, *changed}
        named = {*trace.used, *trace.listed, *subtrees}
        # Any process but npm's own that reads these may be after the version.
        only_npm = all(trace.used.get(path) == 1 for path in self._without_version)
        return Inputs(
            entries=sorted(named.union(*map(parents, named))),
            listings=sorted(trace.listed),
            subtrees=sorted(subtrees),
            any_version=bool(self._without_version) and only_npm,
        )

    def times(self, paths: Iterable[str]) -> dict[str, int]:
        """When each of these that exists was modified."""
        return {path: self._about[path].st_mtime_ns for path in paths if path in self._about}

    def backdate(self, times: dict[str, int], otherwise: int) -> None:
        for path in self._about:
            os.utime(
                os.path.join(self._top, path), ns=(times.get(path, otherwise),) * 2, follow_symlinks=False
            )

    def _children(self, folder: str) -> list[str]:
        return [posixpath.join(folder, name) for name in self._names.get(folder, ())]

    def _below(self, path: str) -> Iterator[str]:
        pending = [path]
        while pending:
            yield (path := pending.pop())
            pending += self._children(path)


def _mark(place: str, about: os.stat_result) -> str:
    if stat.S_ISLNK(about.st_mode):
        return f"{about.st_mode} {os.readlink(place)}"
    if not stat.S_ISREG(about.st_mode):
        return str(about.st_mode)
    with open(place, "rb") as file:
        return f"{about.st_mode} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _stamp(about: os.stat_result) -> tuple[int, int, int]:
    """A folder's ctime changes with its entries, which are compared one by one."""
    return about.st_mode, about.st_ino, 0 if stat.S_ISDIR(about.st_mode) else about.st_ctime_ns
