"""Packing a remote's own suite, as the command line packs a checkout's."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

from rsi_core.errors import MissingProgram, RsiError, UsageError
from rsi_core.limits import MAX_SUITE_BYTES
from rsi_core.repositories import snapshot
from rsi_core.settings import places
from rsi_core.text import advice
from rsi_core.trials import suite
from rsi_core.trials.suite import Packed, Task
from rsi_git.packing import TaskPacker
from rsi_git.tree import Tree
from rsi_hosts.own_files import OwnFiles, suite_names
from rsi_worker.repositories.git import GitFailed
from rsi_worker.repositories.mirror import Mirror
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces import host_files


class _Fetched:
    """Today's files are those of the commit that the run has pinned."""

    def __init__(self, remote: Mirror, head: str) -> None:
        self._remote, self._head = remote, head
        # A task needs two or three listings at a time, and each may be large.
        self._tree = lru_cache(maxsize=4)(partial(Tree.of_commit, remote.repository))

    def commit(self, ref: str) -> str | None:
        named = self._head + ref.removeprefix("HEAD") if ref[:5] in ("HEAD", "HEAD~", "HEAD^") else ref
        with suppress(GitFailed):
            return self._remote.git.line("rev-parse", "--verify", "--end-of-options", f"{named}^{{commit}}")
        return None

    def tree(self, commit: str | None) -> Tree:
        return self._tree(commit or self._head)

    @contextmanager
    def written(self, tree: Tree, paths: Collection[str]) -> Iterator[tuple[Path, list[str]]]:
        with tempfile.TemporaryDirectory(dir=self._remote.scratch) as name:
            yield Path(name), tree.write(Path(name), paths)


def pack(job: Job, remote: Mirror) -> list[Packed]:
    """It saves the tasks' archives, and the host files that their older commits lack."""
    head = str(job.pinned.commit)
    root = remote.export(head).folder
    tasks = _tasks(root, remote.url, job)
    packer = TaskPacker(
        _Fetched(remote, head),
        tasks,
        root=root,
        subdir="",
        settings=job.settings,
        surfaces=[job.base],
        suites=[os.path.relpath(os.path.realpath(root / name), root.resolve()) for name in suite_names()],
        note=job.notes.extend,
        if_unknown=f"{remote.url}. Push it, or take the task out.",
    )
    host_files.save_for_tasks(job, root)

    def store(folder: Path, paths: Collection[str]) -> tuple[str, list[str]]:
        warnings = job.save_project_files("packed", folder, paths)
        sha = job.artifacts.pop("packed")
        job.artifacts[f"suite-{sha}"] = sha
        return sha, warnings

    packed = []
    for task in tasks:
        try:
            packed.append(packer.pack(task, store, search=job.run.traits.trains))
        except (UsageError, MissingProgram) as error:
            raise RsiError.from_code(error.code, f"The task {task.id} cannot be packed. {error}") from None
    return packed


def _tasks(root: Path, url: str, job: Job) -> list[Task]:
    """No link is followed out of the repository."""
    file, tasks = OwnFiles(root, url).suite(job.base.host), []
    if (real := snapshot.inside(root, file)) and real.is_file():
        with real.open("rb") as content:
            tasks = suite.parse(content.read(MAX_SUITE_BYTES + 1), file.relative_to(root))
    if not tasks:
        raise UsageError(f"{url} has no suite. {advice.PUSH_SUITE}, such as {places.SUITE}.")
    return tasks
