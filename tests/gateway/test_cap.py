"""What a provider serves never costs more than the run's cap."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from rsi_api.ledger.runs.attempts import LeaseLost
from rsi_cli.demo.messages import Call, Reply
from rsi_core.errors import OutOfBudget
from rsi_core.metering.calls import CHAT
from tests.gateway.relay import Run, served
from tests.gateway.scenes import DEAR, booked, looking, settled, without_verifier
from tests.support.users import Cluster, User, eventually, statuses


@contextmanager
def second_worker(cluster, slots):
    command = [sys.executable, "-P", "-m", "rsi_worker", "--slots", str(slots)]
    env = cluster.process("worker").environ()
    with subprocess.Popen(command, env=env, cwd=cluster.home) as worker:
        try:
            yield worker
        finally:
            worker.kill()


class Crowd:
    """A model that never stops calling tools, and holds every call until it is told to answer."""

    def __init__(self):
        self.asked, self.answer = [], threading.Event()

    def __call__(self, request):
        self.asked.append(request)
        self.answer.wait(200)
        # The dearest reply that the request allows.
        return Reply(calls=[Call("ls", {"path": "."})], output_tokens=request.max_tokens)


def test_eight_endless_agents_spend_the_cap_and_never_pass_it(ledger, worker, model):
    probes = Run(worker, served(model, CHAT, max_tokens=4000), k=8, maxParallel=8, maxUsd=1.5)
    model.script = crowd = Crowd()

    def endless(number):
        with suppress(OutOfBudget, LeaseLost), probes.calling(number) as call:
            while call().status == 200:
                pass

    with ThreadPoolExecutor(8) as pool:
        agents = pool.map(endless, range(8))
        eventually(lambda: len(crowd.asked) == 8)
        crowd.answer.set()
        list(agents)

    run = probes.ended()
    calls = booked(ledger, run)
    assert (run["outcome"], run["probes"]) == ("aborted_budget", [])
    assert 1.4 < model.usd <= 1.5
    assert [run["usd"], sum(call.usd for call in calls)] == pytest.approx([model.usd] * 2, abs=1e-6)
    assert not any(call.estimated for call in calls)


def test_eight_endless_probes_on_two_workers_never_pass_the_cap_even_if_one_is_killed(
    model, agent_path, tmp_path_factory, tmp_path
):
    folder = tmp_path_factory.mktemp("cluster")
    with (
        Cluster(folder, agent_path, RSI_SLOTS="4", RSI_LEASE_SECONDS="8") as cluster,
        User(cluster, model, tmp_path) as user,
        second_worker(cluster, 4) as worker,
    ):
        without_verifier(user).settings(maxParallel=8)
        user.models(local=model.provider(maxTokens=4000))
        model.script = crowd = Crowd()
        run = user.json("probe", "--detach", "--k", 8, "--max-usd", 1, "Look around.")
        eventually(lambda: len(crowd.asked) >= 8)
        assert len({call.worker for call in booked(cluster, run) if call.in_flight}) == 2

        worker.kill()
        worker.wait()
        crowd.answer.set()

        status = user.ended(run)
        assert (status["outcome"], status["probes"]) == ("aborted_budget", [])
        calls = eventually(lambda: settled(cluster, run))
        ((total,),) = cluster.sql("SELECT usd::float FROM runs")
        assert total == pytest.approx(sum(call.usd for call in calls))
        assert 0.8 < model.usd < total <= 1
        orphans = [call.worker for call in calls if call.estimated]
        assert orphans == [orphans[0]] * 4


def test_the_default_cap_sees_probes_through_on_a_model_whose_longest_reply_costs_more(user, model):
    user.models(local=model.provider("anthropic-messages", DEAR, maxTokens=64_000, reasoning=True))
    user.settings(maxParallel=2, thinking="high")
    model.script = looking(2, output_tokens=500, delay=0.2)

    run = user.json("probe", "--k", 2, "Look around.")

    assert (run["caps"]["maxUsd"]["value"], run["outcome"], run["retries"]) == (2, "probed", 0)
    assert list(statuses(run).values()) == ["unverified"] * 2
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)
    for call in model.calls:
        assert 16_384 == call.request.body["thinking"]["budget_tokens"] < call.request.max_tokens < 27_000
