"""Measuring the time that counts against an attempt."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rsi_core.metering.output import TOKENS_PER_SECOND
from rsi_core.settings.schema import USUAL_WIDTH

# However long a provider takes to begin its replies, an agent gets this many calls within its timeout.
_LEAST_CALLS = 50
# How many programs can work at once without slowing each other much. Tests often use several cores.
_UNCROWDED = max(USUAL_WIDTH, (os.cpu_count() or 1) // 2)


class Clock:
    """A stopwatch that several threads can pause."""

    def __init__(self, longest_gap: float = math.inf) -> None:
        """No more than `longest_gap` seconds are counted between one reading and the next."""
        self._longest_gap, self._lock = longest_gap, threading.Lock()
        # The share of the passing time that counts.
        self.rate: Callable[[], float] = lambda: 1
        self._seconds, self._pauses, self._since = 0.0, 0, time.monotonic()

    @property
    def seconds(self) -> float:
        return self._advance()

    @property
    def is_paused(self) -> bool:
        return self._pauses > 0

    def add(self, seconds: float) -> None:
        self._advance(extra=seconds)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._advance(pauses=1)
        try:
            yield
        finally:
            self._advance(pauses=-1)

    def _advance(self, *, extra: float = 0, pauses: int = 0) -> float:
        with self._lock:
            now = time.monotonic()
            passed = 0 if self._pauses else min(now - self._since, self._longest_gap)
            self._seconds += extra + passed * self.rate()
            self._since = now
            self._pauses += pauses
            return self._seconds


class Crowd:
    """The programs that share a worker's cores. One whose clock is paused waits for a model, and uses none."""

    def __init__(self, room: int = _UNCROWDED) -> None:
        self._room = room
        self._clocks: list[Clock] = []

    @contextmanager
    def joined_by(self, clock: Clock) -> Iterator[None]:
        self._clocks.append(clock)
        try:
            yield
        finally:
            self._clocks.remove(clock)

    def share(self) -> float:
        """The part of its usual speed at which each program can be expected to work."""
        return self._room / max(self._room, sum(not clock.is_paused for clock in self._clocks.copy()))


PROGRAMS = Crowd()


def agents_share(seconds: float, output_tokens: int, timeout: float) -> float:
    """The part of a call's time that a healthy provider would need too. The rest is the provider's delay."""
    return min(seconds, timeout / _LEAST_CALLS + output_tokens / TOKENS_PER_SECOND)
