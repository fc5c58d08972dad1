"""A workspace without a fault, in which faults are tried as if an agent had made them. So `setup` runs once for all."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from rsi_core.judging import names
from rsi_core.judging.judge import Judge
from rsi_core.planting.patch import Planted
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Ended
from rsi_worker.runtime import cache, scratch
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces.task_workspace import TaskWorkspace

_PLANTED = "planted"


class Screening(TaskWorkspace):
    def __init__(self, job: Job, timeout: float, check: str | None = None) -> None:
        super().__init__(job, job.base, check=check)
        self.begin()
        self._timeout = timeout
        # Whether Go must run a test again although its cache has the result.
        self.reruns = False
        self.longest_run = 0.0

    def source(self, path: str) -> bytes | None:
        """A file of the project that an agent may change."""
        entry = self._files().get(posixpath.join(self._subdir, path))
        return entry.data if entry and not self.is_test(path) else None

    def is_test(self, path: str) -> bool:
        return names.is_test(path) or bool(self._judge.role(posixpath.join(self._subdir, path)))

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.rules, self._files())

    @contextmanager
    def planted(self, fault: Planted) -> Iterator[TaskWorkspace]:
        """The workspace that an agent would get."""
        try:
            workspace = TaskWorkspace(self._job, self._job.base, fault, _PLANTED, self.check)
            workspace.begin()
            yield workspace
        finally:
            for folder in self._job.folder.glob(f"{_PLANTED}*"):
                scratch.remove(folder)

    def _run_check(self, command: str, box: Box, output: Capture) -> Ended:
        job, env, writes = self._job, {}, []
        if self._has_go:
            # Without a shared cache, each run would compile the standard library. It goes by the files' content.
            # It holds the code without the fault, so no agent gets it.
            builds = cache.entry(job, "go-builds", job.run.id)
            (files := builds / "files").mkdir(exist_ok=True)
            env, writes = {"GOCACHE": box.inside(files)}, [files]
            if self.reruns:
                env["GOFLAGS"] = f"{job.shell.preferences.get('GOFLAGS', '')} -count=1"
            cache.mark_changed(job, builds)
        program, began = (
            box.program(["sh", "-c", command], env, writes=writes),
            job.lease.timeout_clock.seconds,
        )
        ended = processes.run(program, job.lease, self._timeout, output)
        self.longest_run = max(self.longest_run, job.lease.timeout_clock.seconds - began)
        return ended

    @cached_property
    def _has_go(self) -> bool:
        return any(posixpath.basename(path) == "go.mod" for path in self._start.files)
