"""One process that is started again whenever it dies."""

import logging
import math
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import SIGKILL, SIGTERM
from typing import ClassVar

import psutil

from rsi_cli.cluster import failures, processes
from rsi_cli.cluster.logs import Log
from rsi_core.errors import RsiError

_START_SECONDS = 120
_STEADY_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5
_ENDED_FROM_OUTSIDE = (0, -SIGTERM, -SIGKILL)

logger = logging.getLogger(__name__)


class Service(ABC):
    name: ClassVar[str]

    def __init__(
        self, command: Sequence[str | Path], environment: Mapping[str, str], inherits: Sequence[int] = ()
    ) -> None:
        self.log = Log(self.name)
        self.ready = False
        self._command, self._environment, self._inherits = command, environment, inherits
        self._child: subprocess.Popen[bytes] | None = None
        self._started = self._not_before = -math.inf
        self._was_ever_ready = False
        self._crashes = 0

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether the process has finished starting."""

    @property
    def age(self) -> float:
        return time.monotonic() - self._started

    def poll(self, *, may_start: bool, attempts: int) -> None:
        """Start the process, notice its exit, or check whether it is ready. Raises at `attempts` crashes in a row."""
        if self._child is None:
            if may_start and time.monotonic() >= self._not_before:
                self.start()
        elif (status := self._child.poll()) is not None:
            self._on_exit(status, attempts)
        elif not self.ready:
            self.ready = self.is_ready()
            self._was_ever_ready |= self.ready
            if not self.ready and self.age > _START_SECONDS:
                raise self._failure(f"did not answer within {_START_SECONDS} seconds")

    def start(self) -> None:
        with self.log.open() as log:
            self._child = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, pass_fds=self._inherits
            )
        self._started = time.monotonic()
        processes.record(self.name, psutil.Process(self._child.pid))
        logger.info("started %s as pid %d", self.name, self._child.pid)

    def stop(self) -> None:
        if self._child and self._child.poll() is None:
            processes.end(self.name, psutil.Process(self._child.pid))
            self._child.poll()

    def _on_exit(self, status: int, attempts: int) -> None:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        logger.warning("%s %s", self.name, ending)
        was_steady = self.ready and self.age > _STEADY_SECONDS
        if was_steady or (self._was_ever_ready and status in _ENDED_FROM_OUTSIDE):
            self._crashes = 0
        else:
            self._crashes += 1
        self._child, self.ready = None, False
        if self._crashes >= attempts:
            raise self._failure(f"failed to start {attempts} times, and last {ending}")
        pause = min(_FIRST_PAUSE_SECONDS * 2**self._crashes, _LONGEST_PAUSE_SECONDS)
        self._not_before = time.monotonic() + pause

    def _failure(self, what: str) -> RsiError:
        return failures.failure(
            f"{self.name} {what}",
            log="\n".join(self.log.tail(15)),
            fix=f"Fix that, then run `rsi cluster up`. There is more in `rsi cluster logs {self.name}`.",
        )
