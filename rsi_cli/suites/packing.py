"""Packing a checkout's suite, and uploading it."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import checkout, git, layers, location
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_cli.suites import extents
from rsi_core.errors import MissingProgram, RsiError, UsageError
from rsi_core.harness.layout import is_suite
from rsi_core.harness.surface import Surface
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.trials import suite
from rsi_core.trials.suite import Packed, Task
from rsi_git.packing import TaskPacker
from rsi_git.tree import Tree


def place(here: Project, given: Path | None) -> Path:
    return given or here.own_files.suite(here.host)


class _Checkout:
    """Today's files are those of the working tree."""

    def __init__(self, files: Files) -> None:
        self._files = files
        # A task needs two or three listings at a time, and each may be large.
        self._tree = lru_cache(maxsize=4)(files.commit)

    def commit(self, ref: str) -> str | None:
        return git.commit(self._files.project.root, ref) if self._files.project.in_git else None

    def tree(self, commit: str | None) -> Tree:
        return self._tree(commit) if commit else self._files.working_tree

    def written(self, tree: Tree, paths: Collection[str]) -> AbstractContextManager[tuple[Path, list[str]]]:
        return self._files.written(tree, paths)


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

    @classmethod
    def of(cls, given: Path | None, others: Sequence[Surface] = (), here: Project | None = None) -> "Packer":
        here = here or location.find()
        file = place(here, given)
        if not (tasks := suite.read(file)):
            raise UsageError(f"{file} has no task. `rsi suite mine` and `rsi suite make` add some.")
        return cls(here, file, tasks, others)

    def __post_init__(self) -> None:
        here, surface = self.here, checkout.surface_of(self.here)
        files = checkout.files_of(here, settings := resolve(layers.files(here)).settings)
        self._packer = TaskPacker(
            _Checkout(files),
            self.tasks,
            root=here.root,
            subdir=here.subdir,
            settings=settings,
            surfaces=[surface, *self.others],
            suites={*self.hidden, *checkout.real_suites(here)},
            note=self._note,
            if_unknown="this checkout. In a shallow clone, run `git fetch --unshallow`.",
        )
        files.require_harness_on_disk(surface)
        if any(not is_suite(path) and path not in checkout.real_suites(self.here) for path in self.hidden):
            output.progress(
                f"note: the agents of other runs can read {self.file}. "
                f"Keep it outside the repository, or as {place(self.here, None).relative_to(self.here.folder)}."
            )

    @property
    def hidden(self) -> list[str]:
        file = self.file.resolve()
        return [str(file.relative_to(self.here.root))] if file.is_relative_to(self.here.root) else []

    @property
    def uses_working_tree(self) -> bool:
        return any(task.ref is None for task in self.tasks)

    def upload(self, client: Client, *, solutions: bool = False, search: bool = False) -> str:
        return uploads.send_suite(client, self.pack(client, solutions=solutions, search=search))

    def pack(self, client: Client, *, solutions: bool = False, search: bool = False) -> list[Packed]:
        """Upload the tasks' files, but not yet their list."""
        # A lone one may stand for the untouched project, and be no task to the user.
        if len(self.tasks) > 1:
            output.progress(f"Packing {count(len(self.tasks), 'task')}.")
        packed, errors, store = [], [], partial(uploads.send_project_files, client)
        for task in self.tasks:
            try:
                own = self._packer.pack(task, store, solution=solutions, search=search)
                packed.append(own.model_copy(update={"extent": extents.of(self.here, task)}))
            except (UsageError, MissingProgram) as error:
                errors.append(RsiError.from_code(error.code, f"The task {task.id} cannot be packed. {error}"))
                if not self.skipping:
                    break
                self.skipped[task.id] = str(error)
        if errors and not (self.skipping and packed):
            raise errors[0]
        self.tasks = [each.task for each in packed]
        return packed

    def read(self, commit: str | None, paths: Iterable[str]) -> dict[str, bytes]:
        return self._packer.read(commit, paths)

    def _note(self, notes: Sequence[str]) -> None:
        for note in notes:
            if note not in self._noted:
                self._noted.add(note)
                output.progress(f"note: {note}")
