"""The gateway by itself, between the scripted provider and Postgres, with no cluster."""

import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from rsi_cli.demo.billing import PRICES
from rsi_core.metering.calls import PATHS, RESPONSES
from rsi_core.metering.cost import of as cost_of
from rsi_core.metering.prices import Prices
from rsi_core.settings.schema import Layer, resolve
from rsi_hosts.protocol import Model, Route
from rsi_worker.gateway import Gateway
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease
from tests.support.plans import PINNED
from tests.support.teams import Team, ask
from tests.support.worker import LEASE, PROBED


def served(server, api, cost=PRICES, max_tokens=8192):
    """The scripted model, as a host's login would describe it."""
    route = Route(api, server.provider(api, cost)["baseUrl"], server.key, {}, None, limitable=True)
    return Model("local", "model", Prices(**cost), 128_000, max_tokens, route=route)


class Run:
    """A run of probes on `model`, whose agents the test plays. Its probes are claimed."""

    def __init__(self, worker, model, **settings):
        self._team, self._worker, self._model = Team(worker.ledger, slots=8), worker, model
        self.run = self._team.submit(fake=None, settings=settings)
        resolved = resolve([Layer(source="the test", values=settings)])
        worker.finish(worker.claim(), PINNED.model_copy(update={"resolved": resolved}))
        self.claims = worker.claim_all()

    @contextmanager
    def gateway(self, probe=0):
        """Gives the endpoint for that probe's agent. Leaving raises what would end the attempt."""
        database, claim = self._worker.database, self.claims[probe]
        lease = Lease(database, claim.attempt_id, LEASE.total_seconds(), time.monotonic())
        job = Job(claim, None, database, lease, None)
        job.shell = Shell({})
        with Gateway(job, self._model, self._model.route, isolated=False) as gateway:
            yield gateway.endpoint
        self.compared = cost_of(gateway.answered, self._model.prices)

    @contextmanager
    def calling(self, probe=0):
        """Gives a function that makes one call. Each call repeats the messages of the last, and adds one."""
        api, messages = self._model.route.api, []
        names = ("input", "max_output_tokens") if api == RESPONSES else ("messages", "max_tokens")
        body = {"model": self._model.id, "stream": True}
        body |= zip(names, (messages, self._model.max_tokens), strict=True)
        with self.gateway(probe) as endpoint:

            def call(text="Look around."):
                messages.append({"role": "user", "content": text})
                path = urlsplit(endpoint.url).path + PATHS[api]
                return ask(endpoint.url, "POST", path, endpoint.token, body)

            yield call

    def stop(self):
        self._team.client().post(f"/runs/{self.run['run']}/stop")

    def resume(self):
        self._team.client().post(f"/runs/{self.run['run']}/resume")
        self.claims = self._worker.claim_all()

    def end(self, error=None):
        """The run's status once its only attempt has ended."""
        (claim,) = self.claims
        if error:
            self._worker.fail(claim, error)
        else:
            self._worker.finish(claim, PROBED)
        return self.ended()

    def ended(self):
        return self._team.ended(self.run)
