"""A worker's slots. While one is free, the worker claims a step in Postgres and runs it on Celery's pool."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from datetime import timedelta
from functools import partial

from rsi_api.dispatch import Dispatcher
from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import claims
from rsi_core.errors import Unreachable
from rsi_worker.agents import hosts
from rsi_worker.config import WorkerConfig
from rsi_worker.runtime import scratch
from rsi_worker.runtime.execution import execute
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease
from rsi_worker.runtime.pool import Pool

# Adoption has slots of its own, so that a person at the gate never waits behind agents.
# There are at least this many, and as many as for agents, so that a batch is delivered at its width.
ADOPTION_SLOTS = 2
# Polling finds the steps whose wake-up was lost, and those that have waited out a delay.
POLL_SECONDS = 1
log = logging.getLogger(__name__)


class Slots:
    def __init__(
        self,
        config: WorkerConfig,
        database: Database,
        dispatcher: Dispatcher,
        queues: Sequence[str],
        size: int,
    ) -> None:
        self._config, self._database = config, database
        agents = tuple(queue for queue in queues if queue != "adopt")
        sizes = {agents: size} if agents else {}
        if "adopt" in queues:
            sizes["adopt",] = max(ADOPTION_SLOTS, size) if agents else size
        self.profile = Profile(
            name=config.worker_name,
            # A container's process has the same id at each start.
            process=f"{config.worker_name}:{os.getpid()}:{secrets.token_hex(2)}",
            slots={queue: sizes[group] for group in sizes for queue in group},
            hosts=hosts.installed(config),
            connections=config.own_connections,
            sandbox=config.sandbox,
        )
        self._scratch = scratch.Scratch(config.worker_dir)
        self._leases: set[Lease] = set()
        self.leaving = self._quitting = False
        self._woken = {group: threading.Event() for group in sizes}
        wake = {queue: self._woken[group].set for group in sizes for queue in group}
        self.pool = Pool(dispatcher, self.profile.process, sum(sizes.values()), wake)
        self.claimers = [
            threading.Thread(target=self._fill, args=each, daemon=True) for each in sizes.items()
        ]

    def drain(self) -> None:
        """Let the running steps finish, and claim no more."""
        self.leaving = True
        for woken in self._woken.values():
            woken.set()

    def quit(self) -> None:
        """Kill the agents, and put their steps back."""
        self._quitting = True
        self.drain()
        for lease in list(self._leases):
            lease.lost.set()

    def _fill(self, queues: tuple[str, ...], size: int) -> None:
        """Keep `size` steps of the queues running until the worker leaves, and then wait for them."""
        woken = self._woken[queues]
        running: set[Future[None]] = set()
        while not self.leaving:
            woken.clear()
            running = {task for task in running if not task.done()}
            try:
                if len(running) < size and (task := self._start_step(queues)):
                    running.add(task)
                    task.add_done_callback(lambda _: woken.set())
                    continue
            except claims.Overtaken:
                continue
            except Exception as error:
                log.warning("could not claim a step: %s", error, exc_info=not isinstance(error, Unreachable))
            woken.wait(POLL_SECONDS)
        wait(running)

    def _start_step(self, queues: Sequence[str]) -> Future[None] | None:
        lease, asked_at = timedelta(seconds=self._config.lease_seconds), time.monotonic()
        with self._database.transaction() as session:
            if not (claim := claims.claim(session, self.profile, queues, lease)):
                return None
        ids = {"team": claim.team.name, "run": claim.run.number, "step": claim.step.name}
        attempt = partial(self._attempt, claim, asked_at)
        return self.pool.run(claim.step.kind, ids | {"attempt": claim.attempt_id}, attempt)

    def _attempt(self, claim: claims.Claim, asked_at: float) -> str | None:
        folder = self._scratch.folder / str(claim.attempt_id)
        with Lease(self._database, claim.attempt_id, self._config.lease_seconds, asked_at) as lease:
            self._leases.add(lease)
            if self._quitting:
                lease.lost.set()
            try:
                return execute(Job(claim, self._config, self._database, lease, folder))
            finally:
                self._leases.discard(lease)
                scratch.remove(folder)
