"""The host files on a worker: taking them from a remote's commit, and giving them to a workspace."""

import os
import tempfile
from pathlib import Path

import rsi_hosts
from rsi_core.harness import extent
from rsi_core.harness.folder import read_surface
from rsi_core.harness.layout import HostName
from rsi_core.harness.loading import host_files
from rsi_core.harness.sharing import archives
from rsi_core.harness.surface import Surface
from rsi_core.repositories import snapshot
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.settings.schema import Settings
from rsi_core.text import globs
from rsi_hosts import choice
from rsi_worker.repositories.mirror import Export
from rsi_worker.runtime.job import Job

Identity = tuple[str | None, list[str]]


def save_for_review(job: Job, export: Export, surface: Surface) -> None:
    name = host_files.of_review(job.step.label)
    job.save_files(name, *_written(job, export.folder, surface))
    for other in other_surfaces(export, job.settings, surface.host):
        folder, paths = _written(job, export.folder, other)
        job.save_files(archives.name(name, other.host), folder, {*paths, archives.add_surface(folder, other)})


def save_for_tasks(job: Job, root: Path) -> None:
    """`root` has a remote's files of today, some of which a task's commit may lack."""
    job.save_files(host_files.ARTIFACT, *_written(job, root, job.base))


def _written(job: Job, root: Path, surface: Surface) -> tuple[Path, list[str]]:
    folder = Path(tempfile.mkdtemp(dir=job.folder)).resolve()
    return folder, host_files.find(rsi_hosts.get(surface.host).loading, root, "", surface).write(folder)


def other_surfaces(export: Export, settings: Settings, own: HostName) -> list[Surface]:
    """A remote's files as the hosts read them that the settings name besides the run's own."""
    layouts = map(rsi_hosts.layout_of, choice.others(settings.hosts, own))
    return [read_surface(export.folder, "", layout, export.own) for layout in layouts]


def identity(job: Job) -> Identity:
    """The run's archive, and the patterns of its suite's hidden checks. A remote's snapshot needs no archive."""
    sha = job.find(host_files.ARTIFACT)
    has_suite = isinstance(job.submission, WithSuite) and (job.submission.suite or job.run.traits.own_suite)
    tasks = job.suite if has_suite else []
    return sha, sorted({each for packed in tasks for each in packed.task.check_files if each[:1] != "!"})


def add(job: Job, root: Path, surface: Surface, carried: Identity) -> None:
    """Add what the snapshot lacks because git ignores it, or because its commit is older. Nothing is replaced."""
    sha, patterns = carried
    if sha is None:
        return
    job.unpack(sha, folder := Path(tempfile.mkdtemp(dir=job.folder)))
    subdir, checks, root = job.submission.source.subdir, globs.spec(patterns), root.resolve()
    loading, is_harness = rsi_hosts.get(surface.host).loading, extent.decided_by(surface)
    for source in [each for each in folder.rglob("*") if each.is_symlink() or each.is_file()]:
        path = str(source.relative_to(folder))
        own, target = os.path.relpath(path, subdir or "."), root / path
        # Each side of a trial brings its own harness, and lacks what that lacks.
        if not loading.is_carried(path) or is_harness(own) or checks.match_file(own):
            continue
        if snapshot.is_vacant(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
