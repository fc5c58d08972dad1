"""The gateway by itself, in every dialect. The test plays the agent, unless the agent's reaction matters."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rsi_cli.demo.messages import Reply
from rsi_core.errors import Exhausted, OutOfBudget
from rsi_core.metering.calls import PATHS
from rsi_hosts.pi.events import EVENTS
from rsi_worker.gateway import refusals
from tests.gateway.relay import Run, served
from tests.gateway.scenes import (
    DEAR,
    EVENT_BYTES,
    assert_noted_and_charged_near_their_bills,
    booked,
    broken_calls,
)
from tests.hosts.programs import printing
from tests.support.users import NoCluster, User, eventually

pytestmark = pytest.mark.parametrize("api", PATHS)


@pytest.fixture
def probe(worker, model, api):
    return Run(worker, served(model, api, DEAR, max_tokens=64_000))


def in_turn(*replies):
    left = list(replies)
    return lambda request: left.pop(0)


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


def test_the_agent_sees_no_broken_call_and_each_is_charged_near_its_bill(probe, ledger, model, api):
    faults = broken_calls(api)
    model.script = in_turn(*(reply for fault in faults.values() for reply in (fault, Reply("Done."))))

    with probe.calling() as call:
        answers = [call("Look around. " * 300) for _ in faults]

    run = probe.end()
    assert [(answer.status, "Done." in answer.text) for answer in answers] == [(200, True)] * 6
    assert (run["outcome"], run["retries"]) == ("probed", 0)
    assert_noted_and_charged_near_their_bills(faults, ledger, run, model)


def test_neither_a_warm_cache_nor_a_broken_call_changes_the_cost_that_a_trial_compares(probe, model):
    def compared(*replies):
        model.script = in_turn(*replies)
        with probe.calling() as call:
            call("Look around. " * 300), call("Go on.")
        return probe.compared

    warm, broken = Reply("Done.", cached_tokens=500), Reply("Let me", drop="after")
    assert compared(Reply("Done."), Reply("Done.")) == compared(warm, broken, warm)
    assert (probe.compared.usd > 0, model.calls[2].usd < model.calls[0].usd) == (True, True)


def test_a_large_prompt_is_charged_by_its_tokens_and_its_cache_when_a_call_breaks(probe, ledger, model):
    cached = {"cached_tokens": 20_000}
    model.script = in_turn(
        Reply("Let me", drop="before"),
        Reply("Done.", **cached),
        # A length that is never reached makes the drop an error of the connection, and not a plain end.
        Reply("Let me", drop="after", headers={"Content-Length": "99999"}, **cached),
        Reply("Done.", **cached),
    )

    with probe.calling() as call:
        answers = [call("Look around. " * 6500), call("Go on.")]

    run = probe.end()
    assert [(answer.status, "Done." in answer.text) for answer in answers] == [(200, True)] * 2
    for charged, billed in zip(booked(ledger, run)[::2], model.calls[::2], strict=True):
        print(f"large prompt: ${charged.usd:.4f} for a bill of ${billed.usd:.4f}")
        assert billed.usd / 2 <= charged.usd <= 2 * billed.usd + 0.01


def test_a_run_that_is_stopped_in_mid_stream_is_charged_for_what_it_received(probe, ledger, model, api):
    model.script = lambda request: Reply("word" * 200, delay=600, event_bytes=EVENT_BYTES[api])

    with ThreadPoolExecutor(1) as agent, probe.calling() as call:
        agent.submit(call, "Look around. " * 300)
        eventually(lambda: model.calls)
        probe.stop()

    run = probe.ended()
    (charged,) = booked(ledger, run)
    print(f"stopped: ${charged.usd:.4f} for a bill of ${model.usd:.4f}")
    assert model.usd / 2 <= charged.usd <= 2 * model.usd + 0.01
    assert run["usd"] + run["uncertain_usd"] == pytest.approx(2, abs=0.001)


def test_a_reply_cut_by_a_lowered_limit_ends_the_run_and_is_no_evidence(probe, model):
    model.script = lambda request: Reply("Done.", output_tokens=40_000)

    with pytest.raises(OutOfBudget), probe.calling() as call:
        call("Write at length.")

    run = probe.ended()
    assert (run["outcome"], run["probes"], len(model.calls)) == ("aborted_budget", [], 1)
    assert f"more than the {model.calls[0].request.max_tokens:,} tokens" in run["reason"]["message"]
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)
    assert 1.8 < model.usd <= 2


def test_pi_names_the_cause_of_a_refusal_that_comes_after_the_gateway_has_begun_to_wait(
    probe, model, api, agent_path, tmp_path
):
    user = User(NoCluster(tmp_path), model, tmp_path)
    model.script = lambda request: Reply(status=401, error="Nope.", delay=11)

    with probe.gateway() as endpoint:
        user.models(local=model.provider(api, DEAR) | {"baseUrl": endpoint.url, "apiKey": endpoint.token})
        done = printing(user, "--mode", "json", "Look around.", PATH=agent_path)

    error = refusals.explain("local/model", EVENTS.parse(done.out.encode()).error, subscription=False)
    run = probe.end(error)
    assert (run["outcome"], len(model.calls)) == ("failed", 1)
    assert "401" in run["reason"]["message"]
    assert "Nope." in run["reason"]["message"]
