"""Packing a suite's tasks. Workers get files and never a commit, so no workspace can hold later history."""

import posixpath
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from rsi_core.errors import UsageError
from rsi_core.harness import extent
from rsi_core.harness.file_names import is_private
from rsi_core.harness.folder import real_paths
from rsi_core.harness.layout import is_suite
from rsi_core.harness.surface import Surface
from rsi_core.judging.parts import is_build_file
from rsi_core.settings.schema import Settings
from rsi_core.trials import locks
from rsi_core.trials.suite import Packed, Patch, Task, group_of
from rsi_core.trials.withheld import default_suites, matching
from rsi_git.tree import Tree

_NAMED_FIXED_FILES = 200
# It stores an archive of these files of a folder, and returns its hash and warnings.
Store = Callable[[Path, Collection[str]], tuple[str, list[str]]]


class Origin(Protocol):
    """A checkout or a fetched remote. In place of a commit, None stands for today's files."""

    def commit(self, ref: str) -> str | None: ...

    def tree(self, commit: str | None) -> Tree: ...

    def written(self, tree: Tree, paths: Collection[str]) -> AbstractContextManager[tuple[Path, list[str]]]:
        """A temporary folder with some of a tree's files, and notes for the user."""


class TaskPacker:
    def __init__(
        self,
        origin: Origin,
        tasks: Sequence[Task],
        *,
        root: Path,
        subdir: str,
        settings: Settings,
        surfaces: Sequence[Surface],
        suites: Collection[str],
        note: Callable[[Sequence[str]], None],
        if_unknown: str,
    ) -> None:
        """`root` has today's files, and `suites` are the paths of suites in it. Today's surface comes first.

        Raises if a task names no commit of the origin, with the advice `if_unknown`.
        """
        self._origin, self._tasks, self._root, self._subdir = origin, tasks, root, subdir
        self._settings, self._surfaces, self._suites, self._note = settings, surfaces, suites, note
        self._snapshots: dict[tuple[str | None, frozenset[str]], str] = {}
        self._planted_files = cache(self._read_planted)
        self._commits: dict[str, str] = {}
        for task in tasks:
            for ref in (ref for ref in (task.ref, task.check_ref) if ref and ref not in self._commits):
                if not (commit := origin.commit(ref)):
                    raise UsageError(f'The task {task.id} names "{ref}", which is no commit of {if_unknown}')
                self._commits[ref] = commit

    def pack(self, task: Task, store: Store, *, solution: bool = False, search: bool = False) -> Packed:
        start, end = (self._commits[ref] if ref else None for ref in (task.ref, task.check_ref))
        checks, ending, tree = self._checks(task, end), self._files(end), self._origin.tree
        if task.check_files and not checks:
            raise UsageError(
                f"The check_files of the task {task.id} match no file in {task.check_ref or 'this checkout'}."
            )
        outdated = self._checks(task, start)
        fix = set()
        if end:
            changed = tree(start or self._origin.commit("HEAD")).differences(tree(end))
            fix = set(filter(self._is_work, changed)) - checks - outdated
        if task.fault:
            fix = {self._from_root(task.fault.file)}
            if (data := self._planted_files(start).get(task.fault.file)) is None or fix <= checks:
                raise UsageError(f"Its fault is in {task.fault.file}, which is not among the agent's files.")
            task.fault.apply(data)
        builds, setup = set(filter(is_build_file, fix if end else ())), self._settings.setup

        def patch(paths: set[str], removed: set[str]) -> Patch:
            return Patch(archive=self._archive(end, paths, store)[0], removed=sorted(removed))

        packed = Packed(
            task=task,
            # With no check_ref, the snapshot would show the agent the very files that judge it.
            snapshot=self._snapshot(start, frozenset(() if end else checks), store),
            check_files=patch(checks, outdated - checks) if checks else None,
            build_files=patch(builds & ending, builds - ending) if builds else None,
            lacking=locks.missing(setup, self._files(None), self._files(start), self._subdir)
            if setup and start
            else [],
            solution=patch(fix & ending, fix - ending) if solution and end else None,
            fixed=sorted(filter(str.isprintable, fix))[:_NAMED_FIXED_FILES],
            commit=end,
        )
        return self._with_traces(packed, start, fix | checks, store) if search and end else packed

    def _with_traces(self, packed: Packed, start: str | None, paths: set[str], store: Store) -> Packed:
        """What the task's commit has left in later code."""
        from rsi_core.faults.finding import functions

        own = sorted(posixpath.relpath(path, self._subdir or ".") for path in paths)
        before, after = self.read(start or self._origin.commit("HEAD"), own), self.read(packed.commit, own)
        groups, lines = [], []
        for path, data in after.items():
            if b"\0" in data:
                continue
            old, earlier = functions(path, before.get(path, b"")), set(before.get(path, b"").splitlines())
            groups += [
                group_of(path, name) for name, text in functions(path, data).items() if old.get(name) != text
            ]
            lines += [line for line in data.splitlines() if line not in earlier]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "added").write_bytes(b"\n".join(lines))
            return packed.model_copy(update={"functions": groups, "added": store(Path(folder), ["added"])[0]})

    def read(self, commit: str | None, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of these files that a task's workspace has, by their paths from the project's folder. No links."""
        named = {self._from_root(path): path for path in paths}
        present = self._files(commit) & named.keys()
        with self._origin.written(self._origin.tree(commit), present) as (folder, notes):
            self._note(notes)
            plain = (path for path in named if path in present and not (folder / path).is_symlink())
            return {named[path]: (folder / path).read_bytes() for path in plain}

    def _read_planted(self, commit: str | None) -> dict[str, bytes]:
        own = (task for task in self._tasks if self._commits.get(task.ref or "") == commit)
        return self.read(commit, {task.fault.file for task in own if task.fault})

    def _from_root(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._subdir, path))

    def _checks(self, task: Task, commit: str | None) -> set[str]:
        found = matching(task.check_files, self._subdir, self._origin.tree(commit).files())
        own = [posixpath.relpath(path, self._subdir or ".") for path in found]
        lent = (path for surface in self._surfaces for path in extent.borrowed_programs(surface, own))
        return found & {*self._files(commit), *map(self._from_root, lent)}

    @cached_property
    def _harness(self) -> set[str]:
        """The files and folders that no task's files may include: any harness's, the library and the suite."""
        layout, surfaces = self._surfaces[0].layout, self._surfaces
        tops = [top for top in layout.surface_tops if top not in layout.borrowed]
        tops += [*self._settings.libraries, *(link for surface in surfaces for link in surface.links)]
        linked = {path for surface in surfaces for path in real_paths(surface, self._subdir)}
        return {*map(self._from_root, tops), *linked, *self._suites}

    @cached_property
    def _harness_folders(self) -> set[str]:
        """A file or link that an old commit has at such a path would stand where the harness goes."""
        layout = self._surfaces[0].layout
        paths = {*layout.surface_tops} - {*layout.borrowed}
        paths |= {path for surface in self._surfaces for path in surface.files}
        return {str(folder) for path in paths for folder in Path(self._from_root(path)).parents}

    @cached_property
    def _is_work(self) -> Callable[[str], bool]:
        """A test for the files that come from a task's commit. The others come from each side's own harness."""
        deciders, subdir = list(map(extent.decided_by, self._surfaces)), self._subdir

        @cache
        def is_work(path: str) -> bool:
            above = (str(folder) for folder in (Path(path), *Path(path).parents[:-1]))
            if is_suite(path) or path in self._harness_folders or not self._harness.isdisjoint(above):
                return False
            own = posixpath.relpath(path, subdir) if subdir else path
            return not any(decides(own) for decides in deciders)

        return is_work

    def _files(self, commit: str | None) -> set[str]:
        tree = self._origin.tree(commit)
        paths = set(filter(self._is_work, tree.files()))
        paths -= set(default_suites(self._root, tree.files()).values())
        # An old commit may hold a `.env` that was committed by mistake and removed later.
        private = set(filter(is_private, paths)) if commit else set()
        return paths - (private - self._origin.tree(None).present(private))

    def _snapshot(self, commit: str | None, without: frozenset[str], store: Store) -> str:
        if (commit, without) not in self._snapshots:
            self._snapshots[commit, without], notes = self._archive(
                commit, self._files(commit) - without, store
            )
            self._note(notes + self._origin.tree(commit).left_out())
        return self._snapshots[commit, without]

    def _archive(self, commit: str | None, paths: set[str], store: Store) -> tuple[str, list[str]]:
        with self._origin.written(self._origin.tree(commit), paths) as (folder, notes):
            self._note(notes)
            return store(folder, paths)
