"""Prometheus metrics. Those of the cluster are read from Postgres, so every API process gives the same."""

import time
from collections import Counter
from collections.abc import Iterator

from fastapi.routing import APIRoute
from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rsi_api.ledger.database import Database
from rsi_api.ledger.money import quotas
from rsi_api.views import cluster
from rsi_api.views.control.queues import queues_view
from rsi_api.views.control.workers import worker_views
from rsi_core.limits import MIB
from rsi_core.runs.steps import QUEUES
from rsi_core.wire import administration


class Ledger(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        with self._database.transaction(snapshot=True) as session:
            view = queues_view(session, administration.Scope())
            workers = Counter(worker["state"] for worker in worker_views(session))
            runs, attempts, usd = cluster.totals(session)
            reserved, teams = quotas.reserved(session), cluster.team_views(session)

        def of_queues(field: str) -> dict[str, object]:
            return {queue["queue"]: dict(queue)[field] or 0 for queue in view["queues"]}

        paused = {queue: sum(hold["queue"] == queue for hold in view["holds"]) for queue in QUEUES}
        stored = {team["team"]: team["stored_bytes"] for team in teams}
        allowed = {team["team"]: team["storage_mb"] * MIB for team in teams if team["storage_mb"] is not None}
        for kind, name, about, label, values in (
            (GaugeMetricFamily, "queue_depth", "Steps that are ready.", "queue", of_queues("depth")),
            (GaugeMetricFamily, "queue_running", "Steps that run.", "queue", of_queues("running")),
            (GaugeMetricFamily, "queue_slots", "Slots of available workers.", "queue", of_queues("slots")),
            (
                GaugeMetricFamily,
                "queue_wait_seconds",
                "The oldest wait.",
                "queue",
                of_queues("oldest_wait_seconds"),
            ),
            (GaugeMetricFamily, "queue_holds", "Pauses and drains.", "queue", paused),
            (GaugeMetricFamily, "workers", "Worker processes.", "state", workers),
            (GaugeMetricFamily, "runs", "Runs, by state or outcome.", "standing", runs),
            (CounterMetricFamily, "attempts", "Attempts that have ended.", "ending", attempts),
            (GaugeMetricFamily, "spent_usd", "Dollars spent in all.", "team", usd),
            (GaugeMetricFamily, "stored_bytes", "Snapshots and evidence, compressed.", "team", stored),
            (GaugeMetricFamily, "storage_quota_bytes", "The quota, if there is one.", "team", allowed),
        ):
            family = kind(f"rsi_{name}", about, labels=[label])
            for key, value in values.items():
                family.add_metric([str(key)], float(str(value)))
            yield family
        yield GaugeMetricFamily("rsi_reserved_usd", "Dollars held for calls in flight.", value=reserved)


def _route(scope: Scope) -> str:
    """The path with its parameters by name. A route's own path lacks its routers' prefixes."""
    if not isinstance(route := scope.get("route"), APIRoute):
        return "other"
    prefix: str = scope["path"].rsplit("/", route.path.count("/"))[0]
    return prefix + route.path


class Timing:
    """Middleware that times this process's requests."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "rsi_request_seconds", "HTTP requests.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._seconds.labels(_route(scope), message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, timed)
