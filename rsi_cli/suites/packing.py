"""Packing a suite's tasks. Workers get files and never a commit, so no workspace can hold later history."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import checkout, git, layers, location
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.errors import MissingProgram, RsiError, UsageError
from rsi_core.harness import extent
from rsi_core.harness.file_names import is_private
from rsi_core.harness.folder import real_paths
from rsi_core.harness.layout import is_suite
from rsi_core.harness.surface import Surface
from rsi_core.judging.parts import is_build_file
from rsi_core.settings.schema import Settings, resolve
from rsi_core.text import count
from rsi_core.trials import locks, suite
from rsi_core.trials.suite import PACKED, Packed, Patch, Task
from rsi_core.trials.withheld import default_suites, matching
from rsi_git.tree import Tree


def place(here: Project, given: Path | None) -> Path:
    return given or here.own_files.suite(here.host)


@dataclass
class Packer:
    """Creating one checks all that can be checked without a cluster."""

    here: Project
    file: Path
    tasks: Sequence[Task]
    # The surfaces that will be put into the workspaces, besides the working tree's.
    others: Sequence[Surface] = ()
    # Whether a task whose files cannot be fetched is left out, and why each such task was.
    skipping: bool = False
    skipped: dict[str, str] = field(default_factory=dict)
    _noted: set[str] = field(default_factory=set)
    _snapshots: dict[tuple[str | None, frozenset[str]], str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Path | None, others: Sequence[Surface] = ()) -> "Packer":
        here = location.find()
        file = place(here, given)
        if not (tasks := suite.read(file)):
            raise UsageError(f"{file} has no task. `rsi suite mine` finds some in the project's history.")
        return cls(here, file, tasks, others)

    def __post_init__(self) -> None:
        self._commits = {
            ref: self._commit(task, ref) for task in self.tasks for ref in (task.ref, task.check_ref) if ref
        }
        # A task needs two or three listings at a time, and each may be large.
        self._commit_tree = lru_cache(maxsize=4)(self._project.commit)
        self._project.require_harness_on_disk(checkout.surface_of(self.here))
        if any(not is_suite(path) and path not in checkout.real_suites(self.here) for path in self.hidden):
            output.progress(
                f"note: the agents of other runs can read {self.file}. "
                f"Keep it outside the repository, or as {place(self.here, None).relative_to(self.here.folder)}."
            )

    def _commit(self, task: Task, ref: str) -> str:
        if found := self.here.in_git and git.commit(self.here.root, ref):
            return found
        raise UsageError(
            f'The task {task.id} names "{ref}", which is no commit of this checkout. '
            "In a shallow clone, run `git fetch --unshallow`."
        )

    @property
    def hidden(self) -> list[str]:
        file = self.file.resolve()
        return [str(file.relative_to(self.here.root))] if file.is_relative_to(self.here.root) else []

    @property
    def uses_working_tree(self) -> bool:
        return any(task.ref is None for task in self.tasks)

    def upload(self, client: Client, *, solutions: bool = False) -> str:
        output.progress(f"Packing {count(len(self.tasks), 'task')}.")
        packed, errors = [], []
        for task in self.tasks:
            try:
                packed.append(self._pack(client, task, solutions))
            except (UsageError, MissingProgram) as error:
                errors.append(RsiError.from_code(error.code, f"The task {task.id} cannot be packed. {error}"))
                if not self.skipping:
                    break
                self.skipped[task.id] = str(error)
        if errors and not (self.skipping and packed):
            raise errors[0]
        self.tasks = [each.task for each in packed]
        return uploads.send(client, PACKED.dump_json(packed))

    def _pack(self, client: Client, task: Task, solutions: bool) -> Packed:
        start, end = (self._commits[ref] if ref else None for ref in (task.ref, task.check_ref))
        checks, ending = self._checks(task, end), self._files(end)
        if task.check_files and not checks:
            raise UsageError(
                f"The check_files of the task {task.id} match no file in {task.check_ref or 'this checkout'}."
            )
        outdated = self._checks(task, start)
        fix = set()
        if end:
            changed = self._tree(start or git.commit(self.here.root, "HEAD")).differences(self._tree(end))
            fix = set(filter(self._is_work, changed)) - checks - outdated
        builds, setup = set(filter(is_build_file, fix)), self._settings.setup
        return Packed(
            task=task,
            # With no check_ref, the snapshot would show the agent the very files that judge it.
            snapshot=self._snapshot(client, start, frozenset(() if end else checks)),
            check_files=self._patch(client, end, checks, outdated - checks) if checks else None,
            build_files=self._patch(client, end, builds & ending, builds - ending) if builds else None,
            lacking=locks.missing(setup, self._files(None), self._files(start), self.here.subdir)
            if setup and start
            else [],
            solution=self._patch(client, end, fix & ending, fix - ending) if solutions and end else None,
        )

    def _checks(self, task: Task, commit: str | None) -> set[str]:
        subdir = self.here.subdir
        found = matching(task.check_files, subdir, self._tree(commit).files())
        own = [posixpath.relpath(path, subdir or ".") for path in found]
        lent = (path for surface in self._surfaces for path in extent.borrowed_programs(surface, own))
        return found & {*self._files(commit), *(checkout.from_root(self.here, path) for path in lent)}

    @cached_property
    def _settings(self) -> Settings:
        return resolve(layers.files(self.here)).settings

    @cached_property
    def _project(self) -> Files:
        return checkout.files_of(self.here, self._settings)

    def _tree(self, commit: str | None) -> Tree:
        return self._commit_tree(commit) if commit else self._project.working_tree

    @cached_property
    def _surfaces(self) -> list[Surface]:
        return [checkout.surface_of(self.here), *self.others]

    @cached_property
    def _harness(self) -> set[str]:
        """The files and folders that no task's files may include: any harness's, the library and the suite."""
        layout, surfaces = self.here.layout, self._surfaces
        tops = [top for top in layout.surface_tops if top not in layout.borrowed]
        tops += [*self._settings.libraries, *(link for surface in surfaces for link in surface.links)]
        linked = {path for surface in surfaces for path in real_paths(surface, self.here.subdir)}
        return {*(checkout.from_root(self.here, top) for top in tops), *linked, *self.hidden}

    @cached_property
    def _harness_folders(self) -> set[str]:
        """A file or link that an old commit has at such a path would stand where the harness goes."""
        paths = {*self.here.layout.surface_tops} - {*self.here.layout.borrowed}
        paths |= {path for surface in self._surfaces for path in surface.files}
        return {str(folder) for path in paths for folder in Path(checkout.from_root(self.here, path)).parents}

    @cached_property
    def _is_work(self) -> Callable[[str], bool]:
        """A test for the files that come from a task's commit. The others come from each side's own harness."""
        deciders, subdir = list(map(extent.decided_by, self._surfaces)), self.here.subdir

        @cache
        def is_work(path: str) -> bool:
            above = (str(folder) for folder in (Path(path), *Path(path).parents[:-1]))
            if is_suite(path) or path in self._harness_folders or not self._harness.isdisjoint(above):
                return False
            own = posixpath.relpath(path, subdir) if subdir else path
            return not any(decides(own) for decides in deciders)

        return is_work

    def _files(self, commit: str | None) -> set[str]:
        tree = self._tree(commit)
        paths = set(filter(self._is_work, tree.files())) - checkout.real_suites(self.here)
        paths -= set(default_suites(self.here.root, tree.files()).values())
        # An old commit may hold a `.env` that was committed by mistake and removed later.
        private = set(filter(is_private, paths)) if commit else set()
        return paths - (private - self._project.working_tree.present(private))

    def _snapshot(self, client: Client, commit: str | None, without: frozenset[str]) -> str:
        if (commit, without) not in self._snapshots:
            paths = self._files(commit) - without
            with self._written(commit, paths) as folder:
                sha, notes = uploads.send_project_files(client, folder, paths)
            self._note(notes + self._tree(commit).left_out())
            self._snapshots[commit, without] = sha
        return self._snapshots[commit, without]

    def _patch(self, client: Client, commit: str | None, paths: set[str], removed: set[str]) -> Patch:
        with self._written(commit, paths) as folder:
            return Patch(
                archive=uploads.send_project_files(client, folder, paths)[0], removed=sorted(removed)
            )

    @contextmanager
    def _written(self, commit: str | None, paths: Collection[str]) -> Iterator[Path]:
        with self._project.written(self._tree(commit), paths) as (folder, notes):
            self._note(notes)
            yield folder

    def _note(self, notes: Sequence[str]) -> None:
        for note in notes:
            if note not in self._noted:
                self._noted.add(note)
                output.progress(f"note: {note}")
