"""Making a workspace ready: the snapshot, one commit, and `setup`.

In a sandbox every workspace has the same path, so that is done once and then reused. Anywhere else an editable
install would go on naming the first workspace, and test the wrong code. The tasks of a suite also share runs of `setup`
with each other, where `shared_setup.py` finds that sound.
"""

import os
import posixpath
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from rsi_core.errors import SetupFailed, Unavailable
from rsi_core.harness.folder import locate, real_paths, write_surface
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MIB
from rsi_core.planting.patch import Planted
from rsi_core.record import Record
from rsi_core.settings.schema import Settings
from rsi_core.text import window
from rsi_worker import sandbox, team_secrets
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.process.resources import stat_tree
from rsi_worker.runtime import cache, scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import host_files, setup_command
from rsi_worker.workspaces.recorder import Recorder
from rsi_worker.workspaces.shared_setup import SharedSetup

_PARTS = ("work", "home", "git")
# Below both limits, a copy is quicker than an overlay, whose unmounting flushes the disk.
_FEW_FILES, _FEW_BYTES = 1000, 32 * MIB
# Files that `setup` finds in place of the snapshot's. None deletes one.
Replaced = tuple[tuple[str, bytes | None], ...]


class Prepared(Record):
    # The tree that the agent's changes are measured against.
    tree: str
    # Whether what `setup` made may depend on the fault.
    setup_saw_fault: bool


class _Ready(Prepared):
    # The harness files that the workspace was prepared with, by their real paths.
    harness: dict[str, File]
    small: bool


def prepare(
    job: Job,
    settings: Settings,
    box: Box,
    base: Surface,
    wanted: Surface,
    sha: str | None,
    fault: Planted | None,
    replaced: Replaced = (),
) -> Prepared:
    """Fill an empty box.

    A task names its snapshot by `sha`. Tasks that differ only in their `fault`, or in what is `replaced`, share
    `setup` as commits do. Neither git nor `setup` ever sees the code that a fault has replaced.
    """
    is_task = sha is not None
    sha = sha or job.artifacts.get("snapshot") or job.find("snapshot")
    secrets = team_secrets.for_setup(job, settings.setup_secrets) if settings.setup else {}
    subdir, shell, carried = job.submission.source.subdir, job.shell, host_files.identity(job)
    edits = {posixpath.join(subdir, fault.file): fault.apply} if fault else {}

    def build(empty: Box, surface: Surface, shared_by: object = None) -> Prepared:
        job.unpack(str(sha), empty.work, edits)
        _replace(empty.work, replaced)
        empty.cwd.mkdir(parents=True, exist_ok=True)
        write_surface(empty.work, subdir, surface)
        host_files.add(job, empty.work, surface, carried)
        recorder = Recorder(job, empty)
        recorder.begin()
        if not settings.setup:
            return Prepared(tree="HEAD", setup_saw_fault=False)
        reused = None
        if shared_by:
            reused = SharedSetup(job, empty, settings.setup, secrets, shared_by).provide()
        else:
            setup_command.run(job, empty, settings.setup, secrets)
        seen = any(reused is None or reused.include(path) for path in edits)
        return Prepared(tree=recorder.baseline(), setup_saw_fault=seen)

    if not box.sandboxed:
        return build(box, wanted)

    # What a registry or the toolchain holds can change, so a setup is reused for one day only.
    how = settings.setup and (
        # A fork has the same files, but its downloads are its own.
        setup_command.owner(job),
        settings.setup,
        secrets,
        shell.toolchain,
        shell.preferences,
        shell.registries,
        datetime.now(UTC).date(),
    )
    # The key names the record's fields, so an entry that another release wrote differently is not read.
    files = (sha, fault, replaced, settings.setup and base.model_dump_json(), carried)
    layer = cache.entry(job, "workspace", *_Ready.model_fields, files, subdir, job.stranger, how)

    def build_first() -> tuple[Box, Prepared]:
        # An earlier workspace of this step leaves it if its setup fails.
        scratch.remove(job.folder / "first")
        if is_task:
            # A few programs fail when they are traced, so a failure counts only without the tracer.
            with suppress(SetupFailed):
                return (first := Box(job, "first", subdir)), build(first, base, (subdir, job.stranger, how))
            scratch.remove(first.root)
        return (first := Box(job, "first", subdir)), build(first, base)

    def fill() -> _Ready:
        first, built = build_first()
        blocks = [about.st_blocks for about in islice(stat_tree(first.root), _FEW_FILES)]
        for part in _PARTS:
            scratch.remove(layer / part)
            (first.root / part).rename(layer / part)
        scratch.remove(first.root)
        small = len(blocks) < _FEW_FILES and 512 * sum(blocks) < _FEW_BYTES
        return _Ready(**built.model_dump(), harness=real_paths(base, subdir), small=small)

    ready = _Ready.model_validate_json(cache.fill_once(job, layer, fill))
    if not ready.small and sandbox.has_overlays(job.config, job.folder):
        box.overlay(layer, _PARTS)
    else:
        scratch.remove(box.home)
        copy_into(job, [layer / part for part in _PARTS], box.root)
    had, has = ready.harness, real_paths(wanted, subdir)
    changed = {
        path: has.get(path) for path in sorted(had.keys() | has.keys()) if had.get(path) != has.get(path)
    }
    tree = Recorder(job, box).swap(changed) if changed else ready.tree
    return Prepared(tree=tree, setup_saw_fault=ready.setup_saw_fault)


def copy_into(job: Job, sources: list[Path], folder: Path) -> None:
    """Copy folders with their modes, times and links."""
    program = Program(
        ["cp", "-a", *map(str, sources), str(folder)], {"PATH": os.defpath, "LC_ALL": "C"}, folder
    )
    ended = processes.run(program, job.lease, setup_command.SETUP_SECONDS, said := Capture())
    scratch.require_space(said.text)
    if ended.exit_code != 0:
        raise Unavailable(f"The workspace could not be copied: {ended.killed or window(said.text, 500)}")


def _replace(root: Path, replaced: Replaced) -> None:
    for path, data in replaced:
        (target := locate(root, path)).unlink(missing_ok=True)
        if data is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
