"""The cluster's worker."""

import sys
from collections.abc import Mapping

from rsi_cli.cluster import environment, handoffs, paths
from rsi_cli.cluster.redis import Redis
from rsi_cli.cluster.service import Service

_SURELY_STARTED_SECONDS = 10


class Worker(Service):
    name = "worker"

    def __init__(self, stores: Mapping[str, str], redis: Redis) -> None:
        self._redis = redis
        folders = {
            "RSI_HANDOFF_DIR": str(handoffs.folder()),
            "RSI_SECRETS_DIR": str(paths.subfolder("secrets")),
            "RSI_WORKER_DIR": str(paths.subfolder("worker")),
        }
        super().__init__(
            [sys.executable, "-P", "-m", "rsi_worker", "--slots", str(environment.slots())],
            {"RSI_ALLOW_NETWORK": "1", **environment.minimal(), **stores, **folders},
        )

    def is_ready(self) -> bool:
        # A worker also polls for steps, so nobody need wait long for it to listen.
        return self._redis.has_listener() or self.age > _SURELY_STARTED_SECONDS
