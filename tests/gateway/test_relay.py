"""The gateway by itself, between the scripted provider and Postgres. The test plays the agent."""

import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from rsi_cli.demo.billing import PRICES
from rsi_cli.demo.messages import Reply
from rsi_core.errors import Exhausted
from rsi_core.metering.calls import PATHS, RESPONSES
from rsi_core.metering.prices import Prices
from rsi_hosts.protocol import Model, Route
from rsi_worker.gateway import Gateway
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.job import Job
from rsi_worker.runtime.lease import Lease
from tests.support.plans import PINNED
from tests.support.teams import Team, ask
from tests.support.worker import LEASE, PROBED

pytestmark = pytest.mark.parametrize("api", PATHS)


class Probe:
    """A run whose only probe is claimed."""

    def __init__(self, ledger, worker, model, api):
        self._team, self._worker, self._api = Team(ledger), worker, api
        self._run = self._team.submit(fake=None)
        worker.finish(worker.claim(), PINNED)
        self._claim = worker.claim()
        self._route = Route(api, model.provider(api)["baseUrl"], model.key, {}, None, limitable=True)

    @contextmanager
    def calling(self):
        """Gives a function that makes one call. Leaving raises what would end the attempt."""
        database, route = self._worker.database, self._route
        lease = Lease(database, self._claim.attempt_id, LEASE.total_seconds(), time.monotonic())
        job = Job(self._claim, None, database, lease, None)
        job.shell = Shell({})
        model = Model("local", "model", Prices(**PRICES), 128_000, 8192, route=route)
        names = ("input", "max_output_tokens") if self._api == RESPONSES else ("messages", "max_tokens")
        body = {"model": "model", "stream": True}
        body |= zip(names, ([{"role": "user", "content": "Look around."}], 8192), strict=True)
        with Gateway(job, model, route, isolated=False) as gateway:
            url, token = gateway.endpoint.url, gateway.endpoint.token
            yield lambda: ask(url, "POST", urlsplit(url).path + PATHS[self._api], token, body)

    def end(self, error=None):
        """The run's status once the attempt has ended."""
        if error:
            self._worker.fail(self._claim, error)
        else:
            self._worker.finish(self._claim, PROBED)
        return self._team.ended(self._run)


@pytest.fixture
def probe(ledger, worker, model, api):
    return Probe(ledger, worker, model, api)


def test_no_credit_inside_a_stream_ends_the_run_at_once_and_costs_nothing(probe, model):
    model.script = lambda request: Reply(stream_error="insufficient_quota", error="Check your plan.")

    with pytest.raises(Exhausted) as ending, probe.calling() as call:
        # An agent that tries again does not reach the provider.
        statuses = [call().status for _ in range(2)]

    run = probe.end(ending.value)
    assert (statuses, len(model.calls)) == ([400, 400], 1)
    assert (run["outcome"], run["reason"]["code"], run["probes"]) == ("failed", "exhausted", [])
    assert (run["usd"], run["uncertain_usd"]) == (0, 0)


def test_a_call_that_openrouter_says_is_free_costs_nothing(probe, model):
    model.script = lambda request: Reply("Done.", cost=0)

    with probe.calling() as call:
        answers = [call() for _ in range(2)]

    run = probe.end()
    assert [(answer.status, "Done." in answer.text) for answer in answers] == [(200, True)] * 2
    assert (run["outcome"], run["usd"], run["estimated_usd"]) == ("probed", 0, 0)
