"""Hosts: the agent programs that probes and editors run on."""

import os
import shutil

from rsi_core.layout import HostName
from rsi_worker.config import WorkerConfig
from rsi_worker.hosts import pi
from rsi_worker.hosts.fake import Fake
from rsi_worker.hosts.protocol import Host
from rsi_worker.job import Job


def of(job: Job, name: HostName | None = None) -> Host:
    """The run's host, unless `name` is another."""
    return Fake(job) if job.run.fake else pi.Pi(job)


def installed(config: WorkerConfig) -> list[str]:
    """The hosts whose steps this worker takes. The local cluster takes all: each run brings its own PATH."""
    return ["pi"] if config.local or shutil.which(os.environ.get(pi.BINARY_VARIABLE) or "pi") else []
