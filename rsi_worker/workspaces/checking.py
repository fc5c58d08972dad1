"""Running a check in a fresh workspace, which gets only the agent's changes."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from rsi_core.judging import names, parts, plan
from rsi_core.judging.files import IgnoreRules, parents
from rsi_core.judging.installed import HOME_SETTINGS
from rsi_core.judging.judge import Rules
from rsi_core.judging.plan import Plan
from rsi_worker.runtime import scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces import contents
from rsi_worker.workspaces.contents import Contents
from rsi_worker.workspaces.preparing import copy_into


@dataclass(frozen=True)
class Hidden:
    """A task's files that only its check has: its tests, and the build files that go with them."""

    files: Contents = field(default_factory=Contents)
    removed: tuple[str, ...] = ()
    # The build files among those. Only their judging parts stay in place of the agent's.
    shared: frozenset[str] = frozenset()
    # What `setup` must install from, where the task changes the project's dependencies. None deletes a file.
    dependencies: Mapping[str, bytes | None] = field(default_factory=dict)


def scan_start(top: Path, below: Path | None = None) -> Contents:
    """A workspace's files before the agent begins, with the bytes of ignore files and manifests kept in memory."""
    found = contents.scan(top, below)
    for path, entry in found.files.items():
        is_needed = posixpath.basename(path) == ".gitignore" or names.declares_dependencies(path)
        if is_needed and not entry.is_link and "node_modules/" not in path:
            found.files[path] = replace(entry, held=entry.data)
    return found


def home_settings_changed(box: Box, since: float) -> list[str]:
    matches = (path for pattern in HOME_SETTINGS for path in box.home.glob(pattern))
    # A link that the agent made can lead to the worker's files, whose names the agent must not learn.
    found = (path for path in matches if path.parent.resolve().is_relative_to(box.home.resolve()))
    return [f"~/{path.relative_to(box.home)}" for path in found if path.lstat().st_ctime > since]


def carry_over(
    rules: Rules,
    top: Path,
    below: Path | None,
    start: Contents,
    left: Contents,
    hidden: Hidden,
    spare: Path | None,
) -> Plan:
    """Give the fresh workspace `top` the hidden files, and the agent's work from `start` to `left`."""
    now = contents.scan(top, below)
    expected = now.overlaid(hidden.files, hidden.removed)
    # The agent may have overwritten a file, so its first bytes are read in the fresh box.
    first = {
        path: entry if entry.held is not None else now.files.get(path, entry)
        for path, entry in start.files.items()
    }
    # An agent has no network to add a dependency, so a manifest that it left alone is the task's.
    changed = start.changes_to(left) | (hidden.shared - hidden.dependencies.keys())
    if hidden.dependencies:
        # This box's repository has another first commit than the agent's.
        changed = {path for path in changed if not path.startswith(".git/")}
    filled = {folder for path in changed & left.files.keys() for folder in parents(path)}
    empty = left.folders - start.folders - filled
    decided = plan.for_check(rules, first, left.files, changed, expected.files, empty)

    files = {path: entry for path, entry in expected.files.items() if path not in decided.taken}
    files |= {path: left.files[path] for path in decided.taken if path in left.files}
    files |= {path: replace(left.files[path], held=data) for path, data in decided.merged.items()}
    # Python takes a compiled file for current if its source has the same size and the same second.
    stale = {path.removesuffix(".py") for path, entry in files.items() if entry is not now.files.get(path)}
    files = {
        path: entry
        for path, entry in files.items()
        if "__pycache__/" not in path or path.replace("__pycache__/", "").rsplit(".", 2)[0] not in stale
    }
    deleted = {path for path in start.folders - left.folders if path.partition("/")[0] != ".git"}
    folders = (expected.folders - deleted) | decided.folders
    folders = {path for path in folders if files.keys().isdisjoint((path, *parents(path)))}
    # What the agent built from its own version of a test or a build file must look out of date.
    ignored = IgnoreRules(first)
    newest = {
        path
        for path in decided.undone | decided.merged.keys() | (hidden.files.files.keys() - decided.taken)
        if (names.is_code(path) or parts.is_build_file(path)) and not ignored.ignores(path)
    }
    contents.arrange(top, below is not None, now, Contents(files, folders), spare, newest)
    return decided


class Backup:
    """Without a sandbox no two workspaces have the same path, so the agent's is restored for a check."""

    def __init__(self, job: Job, box: Box) -> None:
        self._job, self._box, self._folder = job, box, box.root.with_name(f"{box.root.name}-backup")
        self._folder.mkdir()
        copy_into(job, [box.work, box.home], self._folder)

    def set_aside(self) -> Path:
        """Move the box's files out of the way of `restore`. Returns where they are."""
        if not (aside := self._box.root / "left").exists():
            self._box.work.rename(aside)
        return aside

    def restore(self) -> None:
        box = self._box
        for folder in (box.work, box.home, box.tmp):
            scratch.remove(folder)
        box.tmp.mkdir()
        copy_into(self._job, [self._folder / box.work.name, self._folder / box.home.name], box.root)
