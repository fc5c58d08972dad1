"""Measuring the time that counts against an attempt."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rsi_core.metering.output import TOKENS_PER_SECOND

# However long a provider takes to begin its replies, an agent gets this many calls within its timeout.
_LEAST_CALLS = 50


class Clock:
    """A stopwatch that several threads can pause."""

    def __init__(self, longest_gap: float = math.inf) -> None:
        """No more than `longest_gap` seconds are counted between one reading and the next."""
        self._longest_gap, self._lock = longest_gap, threading.Lock()
        self._seconds, self._pauses, self._since = 0.0, 0, time.monotonic()

    @property
    def seconds(self) -> float:
        return self._advance()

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
            self._seconds += extra + (0 if self._pauses else min(now - self._since, self._longest_gap))
            self._since = now
            self._pauses += pauses
            return self._seconds


def agents_share(seconds: float, output_tokens: int, timeout: float) -> float:
    """The part of a call's time that a healthy provider would need too. The rest is the provider's delay."""
    return min(seconds, timeout / _LEAST_CALLS + output_tokens / TOKENS_PER_SECOND)
