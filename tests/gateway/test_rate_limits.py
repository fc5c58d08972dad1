"""A provider's limits make calls wait, and say nothing about a harness."""

import threading
import time

import pytest

from rsi_cli.demo.messages import Reply
from rsi_core.errors import Exhausted, ProviderRefused, Unavailable
from rsi_worker.gateway import refusals
from tests.gateway.relay import Run
from tests.gateway.scenes import looking
from tests.hosts.asking import model_of
from tests.support.users import statuses

TIMEOUT, PAUSE = 15, 16


def test_calls_wait_out_a_429_off_the_clock_and_keep_to_their_connections_limit(user, model):
    user.cluster.sql("INSERT INTO connections (name, max_calls) VALUES ('narrow', 1)")
    user.models(narrow=model.provider())
    user.settings(maxParallel=2, stageTimeoutMs=TIMEOUT * 1000)
    arrivals, alone, overlaps = [], threading.Lock(), []

    def script(request):
        arrivals.append(time.monotonic())
        if len(arrivals) == 1:
            return Reply(status=429, error="Over your allowance.", headers={"Retry-After": str(PAUSE)})
        overlaps.append(alone.locked())
        with alone:
            time.sleep(0.4)
        return looking(2)(request)

    model.script = script

    run = user.json("probe", "--k", 2, "Look around.")

    assert (list(statuses(run).values()), run["retries"]) == (["unverified"] * 2, 0)
    assert arrivals[1] - arrivals[0] >= PAUSE
    assert overlaps == [False] * 6
    assert [probe["turns"] for probe in run["probes"]] == [3, 3]
    assert "narrow limits the rate of calls, so some had to wait" in run["notes"]
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)


def test_an_exhausted_allowance_ends_the_run_and_it_resumes_at_stated_and_published_prices(
    user, worker, model
):
    partly_stated = {"modelOverrides": {"gpt-4o": {"cost": {"input": 7}}}}
    user.models(proxy=model.provider(cost=None, id="gpt-4o") | partly_stated)
    model.script = lambda request: Reply(status=429, error="Check your plan. " * 40 + "insufficient_quota")
    probe = Run(worker, model_of(user))

    with pytest.raises(Exhausted) as ending, probe.calling() as call:
        call()

    run = probe.end(ending.value)
    assert (run["reason"]["code"], run["probes"], run["usd"], len(model.calls)) == ("exhausted", [], 0, 1)

    model.script = looking(0, cached_tokens=300, output_tokens=1000)
    probe.resume()
    with probe.calling() as call:
        call("Look around. " * 300)

    run = probe.end()
    assert statuses(run) == {"ref0": "unverified"}
    assert run["usd"] == pytest.approx(
        model.calls[1].usage.usd({"input": 7, "output": 10, "cacheRead": 1.25})
    )


@pytest.mark.parametrize(
    ("said", "subscription", "kind"),
    [
        ("402 This request requires more credits, or fewer max_tokens.", False, Exhausted),
        ("400 Your credit balance is too low to access the Anthropic API.", False, Exhausted),
        ('429 {"error":{"code":"1308","message":"已达到使用上限"}}', False, Exhausted),
        ("429 rate_limit_error", True, Exhausted),
        ("429 Rate limit exceeded for this API key. See /settings/billing.", False, Unavailable),
        ("OpenAI API error (401): Incorrect API key provided.", False, ProviderRefused),
        ("529 Overloaded", True, Unavailable),
    ],
)
def test_a_providers_words_say_whether_to_try_again(said, subscription, kind):
    assert type(refusals.explain("some/model", said, subscription)) is kind
