"""A workspace for one task of a suite."""

import posixpath
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from rsi_core.errors import SetupFailed
from rsi_core.evidence.digest import Verification
from rsi_core.harness import extent
from rsi_core.harness.surface import Surface
from rsi_core.judging import dependencies, names
from rsi_core.judging.judge import Rules
from rsi_core.planting import copies
from rsi_core.planting.patch import Planted
from rsi_core.trials import locks
from rsi_core.trials.suite import Patch
from rsi_core.trials.withheld import matching
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces import checking, contents, host_files
from rsi_worker.workspaces.checking import Hidden
from rsi_worker.workspaces.contents import Contents, Entry
from rsi_worker.workspaces.workspace import Workspace


def _for_task(surface: Surface, checks: list[str]) -> Surface:
    """Without the suite's hidden checks, and as plain files, since an old commit may link them otherwise."""
    hidden = extent.borrowed_programs(surface, matching(checks, "", surface.files))
    files = {path: file for path, file in surface.files.items() if path not in hidden}
    return surface.model_copy(update={"files": files, "links": {}})


class TaskWorkspace(Workspace):
    """Holds the files from before the fix. The check's files are fetched only after the agent has ended."""

    def __init__(
        self,
        job: Job,
        surface: Surface,
        fault: Planted | None = None,
        name: str = "probe",
        check: str | None = None,
    ) -> None:
        """`fault` and `check` are for a fault that has no task yet."""
        packed = job.packed
        self.check = check or packed.task.check
        self._fault = fault or packed.task.fault
        _, checks = host_files.identity(job)
        base, plain = (_for_task(each, checks) for each in (job.base, surface))
        setup = job.settings.setup and locks.adapted(job.settings.setup, packed.lacking)
        settings = job.settings.model_copy(update={"setup": setup})
        try:
            super().__init__(
                job, settings, base, plain, snapshot=packed.snapshot, fault=self._fault, name=name
            )
        except SetupFailed as error:
            if not packed.lacking:
                raise
            raise SetupFailed(f"{locks.explain(packed.lacking)} {error}", error.output) from None

    @property
    def rules(self) -> Rules:
        return Rules.of(self.check, self._settings, self._subdir, self._job.packed.task.check_files)

    def verify_patch(self, patch: Patch | None) -> Verification:
        """The check, as if an agent had made exactly these changes."""
        self._files()
        left = self._start.overlaid(self._unpacked(patch), patch.removed) if patch else self._start
        return self._check(self.rules, left)

    def verify_edit(self, edit: Planted) -> Verification:
        """Likewise, for a change to a few lines."""
        entry = self._files()[path := posixpath.join(self._subdir, edit.file)]
        edited = replace(entry, held=edit.apply(entry.data), stamp=(0, 0))
        return self._check(self.rules, self._start.overlaid(Contents({path: edited})))

    def verify_solution(self) -> Verification:
        return (
            self.verify_edit(self._fault.fix) if self._fault else self.verify_patch(self._job.packed.solution)
        )

    def copy_of_fix(self) -> str | None:
        """A file in which an agent could read the code that the fault has replaced."""
        return copies.find(self._fault, self._subdir, self._files()) if self._fault else None

    def _files(self) -> dict[str, Entry]:
        """Those that an agent would begin with. Without a sandbox, they are moved out of the checks' way."""
        if self._backup:
            self._start = checking.scan_start(self._backup.set_aside())
        return self._start.files

    @cached_property
    def _hidden(self) -> Hidden:
        checks, builds = self._job.packed.check_files, self._job.packed.build_files
        files, gone = self._unpacked(builds), builds.removed if builds else []
        shared = frozenset((*files.files, *gone))
        declared = {
            path: files.files[path].data if path in files.files else None
            for path in sorted(filter(names.declares_dependencies, shared))
            if not any(each[path].is_link for each in (files.files, self._start.files) if path in each)
        }
        differ = self._settings.setup and dependencies.differ(self._start.files, declared)
        return Hidden(
            files=files.overlaid(self._unpacked(checks)),
            removed=(*gone, *(checks.removed if checks else ())),
            shared=shared,
            dependencies=declared if differ else {},
        )

    def _unpacked(self, patch: Patch | None) -> Contents:
        if patch is None:
            return Contents()
        self._job.unpack(patch.archive, folder := Path(tempfile.mkdtemp(dir=self._job.folder)))
        return contents.scan(folder)
