"""The limit on the rate of requests. Each API process counts for itself, so Redis is no part of a request."""

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from rsi_core.errors import TooFast


class Throttle:
    def __init__(self, per_second: int | None) -> None:
        self._limit = RateLimitItemPerSecond(per_second) if per_second else None
        self._counter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, who: str) -> None:
        if self._limit and not self._counter.hit(self._limit, who):
            raise TooFast(
                f"The cluster takes at most {self._limit.amount} requests a second from one caller."
            )
