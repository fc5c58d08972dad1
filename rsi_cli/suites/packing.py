"""Packing a suite's tasks. Workers get files and never a commit, so no workspace can hold later history."""

import io
import posixpath
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from rsi_cli import checkout, git, layers, output, project
from rsi_cli.client import Client
from rsi_cli.project import Project
from rsi_core import snapshot
from rsi_core.errors import UsageError
from rsi_core.folder import is_private, read_surface, real_paths
from rsi_core.layout import is_suite
from rsi_core.settings import Settings, resolve
from rsi_core.surface import Surface
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_core.trials.suite import PACKED, Packed, Patch, Task


def place(here: Project, given: Path | None) -> Path:
    return given or here.folder / here.layout.suite


@dataclass
class Packer:
    """Its making checks all that can be checked without a cluster."""

    here: Project
    file: Path
    tasks: Sequence[Task]
    # The surfaces that will be put into the workspaces, besides the working tree's.
    others: Sequence[Surface] = ()
    _snapshots: dict[tuple[str | None, frozenset[str]], str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Path | None, others: Sequence[Surface] = ()) -> "Packer":
        here = project.find()
        file = place(here, given)
        if not (tasks := suite.read(file)):
            raise UsageError(f"{file} has no task. `rsi suite mine` finds some in the project's history.")
        return cls(here, file, tasks, others)

    def __post_init__(self) -> None:
        self._commits = {
            ref: self._commit(task, ref) for task in self.tasks for ref in (task.ref, task.check_ref) if ref
        }
        if any(not is_suite(path) and path != checkout.real_suite(self.here) for path in self.hidden):
            output.progress(
                f"note: the agents of other runs can read {self.file}. "
                f"Keep it outside the repository, or as {self.here.layout.suite}."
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
        packed = [self._pack(client, task, solutions) for task in self.tasks]
        return checkout.send(client, io.BytesIO(PACKED.dump_json(packed)))

    def _pack(self, client: Client, task: Task, solutions: bool) -> Packed:
        start, end = (self._commits[ref] if ref else None for ref in (task.ref, task.check_ref))
        checks, ending = self._matching(task.check_files, self._files(end)), self._files(end)
        if task.check_files and not checks:
            raise UsageError(
                f"The check_files of the task {task.id} match no file in {task.check_ref or 'this checkout'}."
            )
        outdated = self._matching(task.check_files, self._files(start))
        solution = None
        if solutions and end:
            changed = git.records(
                self.here.root, "diff-tree", "-r", "--name-only", "--no-renames", start or "HEAD", end
            )
            fix = set(filter(self._is_work, changed)) - checks - outdated
            # The agent's changes to these are undone, so no solution may need them.
            fix -= self._matching(self._settings.forbidden_globs, fix)
            solution = self._patch(client, end, fix & ending, fix - ending)
        return Packed(
            task=task,
            # Without a commit of their own, the check's files would lie in the workspace just as they will be run.
            snapshot=self._snapshot(client, start, frozenset(() if end else checks)),
            check_files=self._patch(client, end, checks, outdated - checks) if checks else None,
            solution=solution,
        )

    @cached_property
    def _settings(self) -> Settings:
        return resolve(layers.files(self.here)).settings

    @cached_property
    def _working_tree(self) -> set[str]:
        return checkout.listed(self.here, self._settings)[0] | {self._settings_path}

    @cached_property
    def _committed(self) -> dict[str, bytes]:
        return checkout.hidden_edits(self.here)

    @property
    def _settings_path(self) -> str:
        return checkout.from_root(self.here, self.here.layout.settings)

    @cached_property
    def _harness(self) -> set[str]:
        """Where any of the surfaces, or an older one, has its files, and what else no workspace holds."""
        layout, surfaces = self.here.layout, [checkout.surface_of(self.here), *self.others]
        tops = [*layout.rules_names, *layout.surface_tops, self._settings.library_dir]
        tops += [link for surface in surfaces for link in surface.links]
        linked = {path for surface in surfaces for path in real_paths(surface, self.here.subdir)}
        return {*(checkout.from_root(self.here, top) for top in tops), *linked, *self.hidden}

    def _is_work(self, path: str) -> bool:
        above = (str(folder) for folder in (Path(path), *Path(path).parents[:-1]))
        return not is_suite(path) and self._harness.isdisjoint(above)

    def _files(self, commit: str | None) -> set[str]:
        paths = git.files_of(self.here.root, commit) if commit else self._working_tree
        # History keeps the `.env` that was committed by mistake, and taken out again.
        return {
            path
            for path in paths
            if self._is_work(path) and (not is_private(path) or path in self._working_tree)
        }

    def _matching(self, globs: Sequence[str], paths: Collection[str]) -> set[str]:
        patterns, top = GitIgnoreSpec.from_lines(globs), posixpath.join(self.here.subdir, "")
        return {
            path for path in paths if path.startswith(top) and patterns.match_file(path.removeprefix(top))
        }

    def _snapshot(self, client: Client, commit: str | None, without: frozenset[str]) -> str:
        if (commit, without) not in self._snapshots:
            paths = self._files(commit) - without
            if commit is None:
                sha = _send(client, self.here.root, paths, self._committed)
            else:
                with git.exported(self.here.root, commit, paths - {self._settings_path}) as folder:
                    self._modernise(folder, paths)
                    sha = _send(client, folder, paths | {self._settings_path}, {})
            self._snapshots[commit, without] = sha
        return self._snapshots[commit, without]

    def _modernise(self, folder: Path, paths: set[str]) -> None:
        """Give an old commit today's settings, and take away a link that stands where the harness goes."""
        for top in {posixpath.dirname(top) for top in self.here.layout.surface_tops}:
            if (link := folder / checkout.from_root(self.here, top)).is_symlink():
                link.unlink()
                paths.discard(str(link.relative_to(folder)))
        target = folder / self._settings_path
        if (today := self.here.root / self._settings_path).is_file() and snapshot.inside(folder, target):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.write_bytes(self._committed.get(self._settings_path) or today.read_bytes())

    def _patch(self, client: Client, commit: str | None, paths: set[str], removed: set[str]) -> Patch:
        if commit is None:
            return Patch(
                archive=_send(client, self.here.root, paths, self._committed), removed=sorted(removed)
            )
        with git.exported(self.here.root, commit, paths) as folder:
            return Patch(archive=_send(client, folder, paths, {}), removed=sorted(removed))


def _send(client: Client, root: Path, paths: set[str], pinned: Mapping[str, bytes]) -> str:
    with tempfile.TemporaryFile() as archive:
        snapshot.pack(root, paths, archive, pinned)
        return checkout.send(client, archive)


def surface_at(here: Project, ref: str) -> Surface:
    if not (commit := here.in_git and git.commit(here.root, ref)):
        raise UsageError(f'"{ref}" is no commit of this checkout. In a shallow clone, fetch it first.')
    with git.exported(here.root, commit, git.files_of(here.root, commit)) as folder:
        return read_surface(folder, here.subdir, here.host)
