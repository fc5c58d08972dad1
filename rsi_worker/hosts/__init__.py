"""Hosts: the agent programs that probes and editors run on."""

import os
import shutil

import rsi_hosts
from rsi_core.harness.layout import HostName, binary_variable
from rsi_worker.config import WorkerConfig
from rsi_worker.hosts.fake import Fake
from rsi_worker.hosts.omp import Omp
from rsi_worker.hosts.pi import Pi
from rsi_worker.hosts.protocol import Host
from rsi_worker.runtime.job import Job


def of(job: Job, name: HostName | None = None) -> Host:
    """The run's host, unless `name` is another. A load check takes the real one even in a fake run."""
    if job.run.fake and job.step.kind != "load":
        return Fake(job)
    return Omp(job) if (name or job.run.host) == "omp" else Pi(job)


def installed(config: WorkerConfig) -> list[str]:
    """The hosts whose steps this worker takes. The local cluster takes all: each run brings its own PATH."""
    return [
        host
        for host in rsi_hosts.HOSTS
        if config.local or shutil.which(os.environ.get(binary_variable(host)) or host)
    ]
