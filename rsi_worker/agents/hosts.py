"""The host that an attempt runs on, and the services that the worker offers it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import rsi_hosts
from rsi_core.harness.layout import HostName
from rsi_core.limits import MIB
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.protocol import Endpoint, Launch, Launcher, Login, Output, Worker
from rsi_worker.config import WorkerConfig
from rsi_worker.process import processes
from rsi_worker.process.environment import IN_PROBE, Shell
from rsi_worker.process.processes import BARE_PYTHON, Capture, Program
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

_ASK_SECONDS = 120


def of(job: Job, name: HostName | None = None) -> rsi_hosts.Host:
    """The step's host, unless `name` is another. A load check takes the real one even in a fake run."""
    if job.run.fake and not job.claim.step.traits.stub_model:
        return rsi_hosts.FAKE
    return rsi_hosts.get(name or job.claim.step.host or job.run.host)


def login(job: Job, name: HostName | None = None) -> Login:
    return of(job, name).login(_Worker(job))


def launcher(job: Job) -> Launcher:
    return of(job).launcher(_Worker(job))


def program(launch: Launch, box: Box, endpoint: Endpoint | None) -> Program:
    boxed = box.program(
        launch.argv,
        launch.env,
        stdin=launch.stdin,
        online=launch.online,
        reads=launch.reads,
        writes=launch.writes,
    )
    return replace(boxed, spool=launch.spool, listen_on=endpoint.listen_on if endpoint else None)


def installed(config: WorkerConfig) -> list[str]:
    """The hosts whose steps this worker takes. The local cluster takes all: each run brings its own PATH."""
    return [
        name
        for name in rsi_hosts.HOSTS
        if config.local or shutil.which(rsi_hosts.get(name).install.wanted(os.environ))
    ]


class _Worker(Worker):
    def __init__(self, job: Job) -> None:
        self._job = job
        self.shell, self.shell_id, self.is_local = job.shell, job.run.handoff, job.config.local
        self.scratch, self.cache, self.timeout = job.folder, job.config.worker_dir, job.timeout
        self.python, self.fake_scenario = BARE_PYTHON, job.submission.fake

    def choice(self) -> ModelChoice:
        return self._job.choice

    def thinking(self, model: str) -> str | None:
        pinned = self._job.pinned.thinking if "snapshot" in self._job.results else {}
        return self._job.settings.thinking or pinned.get(model)

    def run(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stdin: bytes = b"") -> Output:
        out, errors = Capture(64 * MIB), Capture()
        ended = processes.run(
            Program(argv, {**env, **IN_PROBE}, cwd, stdin), self._job.lease, _ASK_SECONDS, out, errors
        )
        return Output(ended.exit_code, out.text, ended.killed or errors.text)

    def mask(self, *secrets: str | None, headers: Mapping[str, str] | None = None) -> None:
        self._job.secrets += filter(None, [*secrets, *Shell(headers or {}).secrets])

    def check_lease(self) -> None:
        self._job.lease.check()
