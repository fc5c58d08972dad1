"""Renewing an attempt's lease, and interrupting the attempt when the lease is lost."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from datetime import timedelta

from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import attempts
from rsi_worker.runtime.clock import Clock

RENEW_SECONDS = 1.0
# The share of a lease for which programs may run. The rest is for killing them.
_USABLE = 0.8
# If the worker has not polled a running program for this long, the worker was frozen.
_FROZEN_SECONDS = 2
log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The attempt must end now, through no fault of its own."""


class Lease:
    def __init__(self, database: Database, attempt_id: int, seconds: float, claimed_at: float) -> None:
        self._database, self._attempt_id, self._seconds = database, attempt_id, seconds
        # On the monotonic clock, counted from before the request that renewed the lease.
        self.deadline = claimed_at + seconds * _USABLE
        self.lost = threading.Event()
        self._ended = threading.Event()
        self._lock = threading.Lock()
        self._run_clock, self._reported = Clock(), 0.0
        # Programs time out by this clock, which is read ten times a second while one runs.
        self.timeout_clock = Clock(longest_gap=_FROZEN_SECONDS)

    def __enter__(self) -> "Lease":
        threading.Thread(
            target=copy_context().run,
            args=[self._keep_renewing],
            name=f"lease-{self._attempt_id}",
            daemon=True,
        ).start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._ended.set()

    def check(self) -> None:
        """Raise if the lease is lost. Past the deadline, first wait for a renewal to succeed or be refused."""
        while time.monotonic() > self.deadline and not self.lost.wait(0.1):
            pass
        if self.lost.is_set():
            raise Interrupted

    @property
    def worked(self) -> float:
        """Seconds since the attempt began, less those off the clock."""
        return self._run_clock.seconds

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Time spent in here counts towards neither the run's cap nor a step's timeout."""
        with self._run_clock.paused(), self.timeout_clock.paused():
            yield

    def unreported(self) -> float:
        """The seconds worked since the last call."""
        with self._lock:
            before, self._reported = self._reported, self.worked
            return self._reported - before

    def _keep_renewing(self) -> None:
        length = timedelta(seconds=self._seconds)
        while not self._ended.wait(RENEW_SECONDS) and not self.lost.is_set():
            asked_at = time.monotonic()
            try:
                with self._database.transaction() as session:
                    held = attempts.renew(session, self._attempt_id, length, self.unreported())
            except attempts.LeaseLost:
                held = False
            except Exception as error:
                log.warning("could not renew attempt %s: %s", self._attempt_id, error)
                continue
            if held:
                self.deadline = asked_at + self._seconds * _USABLE
            else:
                self.lost.set()
