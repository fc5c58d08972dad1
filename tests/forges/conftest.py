import os
import secrets
import time

import pytest

from rsi_api.ledger.runs.claims import Claim
from rsi_api.ledger.tables import Team
from rsi_worker import forges
from rsi_worker.config import WorkerConfig
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease


class Machine:
    """A shared worker of the team `shop`, or a laptop. Its programs see only a scratch home."""

    def __init__(self, folder, *, local):
        self.folder, self.team = folder, Team(name="shop", git_hosts=[])
        (folder / "bin").mkdir()
        path = f"{folder / 'bin'}:{os.environ['PATH']}"
        self.variables = {"PATH": path, "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
        config = WorkerConfig.model_construct(secrets_dir=folder, handoff_dir=folder if local else None)
        self.job = Job(
            Claim(0, self.team, None, None), config, None, Lease(None, 0, 3600, time.monotonic()), folder
        )
        self.job.shell = Shell(self.variables)
        # A token's pace lasts as long as the process, so each test has its own.
        self.token = secrets.token_hex(12)

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def program(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def client(self, kind, server, path="acme/shop", subpath=""):
        """For a server on loopback."""
        self.team.git_hosts = [server.url]
        settings = f'kind = "{kind}"\nurl = "{server.url}{subpath}"\ntoken = "{self.token}"'
        self.write(f"shop/forge/{server.host}", settings)
        return forges.client_for(self.job, f"{server.url}{subpath}/{path}.git")


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path, local=False)
    with made.job.cleanup:
        yield made


@pytest.fixture
def laptop(tmp_path):
    made = Machine(tmp_path, local=True)
    made.program("gh", "exit 1")
    made.program("ssh", f'exec /usr/bin/ssh -F {made.write("ssh_config", "")} "$@"')
    with made.job.cleanup:
        yield made
