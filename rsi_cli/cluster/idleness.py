"""Deciding that nobody needs the cluster any more."""

import time

from rsi_cli.cluster import api, environment, handoffs
from rsi_cli.cluster.address_file import Address, AddressFile


class Idleness:
    def __init__(self, address: Address, published: AddressFile) -> None:
        self._address, self._published = address, published
        self._limit = environment.idle_seconds()
        self._last_use = self._last_check = time.time()

    def reached(self) -> bool:
        """Whether the limit has passed without a live run, a request or a command."""
        now = time.time()
        if abs(now - self._last_check) < min(self._limit / 4, 30):
            return False
        self._last_check = now
        handoffs.forget(older_than=handoffs.LIFETIME_SECONDS)
        health = api.health(self._address, timeout=2)
        if health is None:
            return False
        last_request = now if health.busy else now - health.idle_seconds
        self._last_use = max(self._last_use, last_request, self._published.touched())
        return now - self._last_use >= self._limit
