"""A worker's slots. A wake-up is only a hint: a slot claims steps until none is claimable."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import claims
from rsi_api.service import logging_about
from rsi_core.errors import Unreachable
from rsi_worker.agents import hosts
from rsi_worker.config import WorkerConfig
from rsi_worker.runtime import scratch
from rsi_worker.runtime.execution import execute
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease

# Adoption has slots of its own, so that a person at the gate never waits behind agents.
ADOPTION_SLOTS = 2
log = logging.getLogger(__name__)


@dataclass
class Lane:
    queues: Collection[str]
    size: int
    busy: int = 0
    leases: set[Lease] = field(default_factory=set)
    # Claims queue for a team's row anyway. Waiting there, they would hold connections that renewals need.
    claiming: threading.Lock = field(default_factory=threading.Lock)


def lanes(queues: Sequence[str], slots: int) -> list[Lane]:
    agents = [queue for queue in queues if queue != "adopt"]
    both = [Lane(agents, slots), Lane({"adopt"} & set(queues), ADOPTION_SLOTS if agents else slots)]
    return [lane for lane in both if lane.queues]


class Slots:
    def __init__(self, config: WorkerConfig, database: Database, lanes: Sequence[Lane]) -> None:
        self._config, self._database, self._lanes = config, database, lanes
        self.profile = Profile(
            name=config.worker_name,
            # A container's process has the same id at each start.
            process=f"{config.worker_name}:{os.getpid()}:{secrets.token_hex(2)}",
            slots={queue: lane.size for lane in lanes for queue in lane.queues},
            hosts=hosts.installed(config),
            connections=config.own_connections,
            sandbox=config.sandbox,
        )
        self._scratch = scratch.Scratch(config.worker_dir)
        self._lock = threading.Lock()
        self._draining = self._quitting = False

    def wake(self, queue: str) -> None:
        for lane in self._lanes:
            if queue in lane.queues:
                self._work(lane)

    def poll(self) -> None:
        """Look for steps whose wake-up was lost, or which have waited out a delay."""
        for lane in self._lanes:
            self._recruit(lane)

    def drain(self) -> None:
        """Finish the steps in hand, and take no more."""
        self._draining = True

    def quit(self) -> None:
        """Kill the agents, and put their steps back."""
        self._draining = self._quitting = True
        for lane in self._lanes:
            for lease in list(lane.leases):
                lease.lost.set()

    @property
    def leaving(self) -> bool:
        return self._draining

    @property
    def finished(self) -> bool:
        return self._draining and not any(lane.busy for lane in self._lanes)

    def _recruit(self, lane: Lane) -> None:
        """Not from Celery's pool, which closes when its consumer fails."""
        if lane.busy < lane.size and not self._draining:
            threading.Thread(target=self._work, args=[lane], name="slot", daemon=True).start()

    def _work(self, lane: Lane) -> None:
        with self._lock:
            if lane.busy == lane.size:
                return
            lane.busy += 1
        try:
            while self._take_one(lane):
                pass
        except Unreachable as error:
            log.warning("%s", error)
        except Exception:
            log.exception("a slot failed")
        finally:
            with self._lock:
                lane.busy -= 1

    def _take_one(self, lane: Lane) -> bool:
        with lane.claiming:
            if self._draining:
                return False
            seconds, asked_at = self._config.lease_seconds, time.monotonic()
            try:
                with self._database.transaction() as session:
                    claim = claims.claim(session, self.profile, lane.queues, timedelta(seconds=seconds))
            except claims.Overtaken:
                return True
        if claim is None:
            return False
        # Where there was one step there may be more.
        self._recruit(lane)
        folder = self._scratch.folder / str(claim.attempt_id)
        with (
            logging_about(
                team=claim.team.name, run=claim.run.number, step=claim.step.name, attempt=claim.attempt_id
            ),
            Lease(self._database, claim.attempt_id, seconds, asked_at) as lease,
        ):
            lane.leases.add(lease)
            if self._quitting:
                lease.lost.set()
            try:
                execute(Job(claim, self._config, self._database, lease, folder))
            finally:
                lane.leases.discard(lease)
                scratch.remove(folder)
        return True
