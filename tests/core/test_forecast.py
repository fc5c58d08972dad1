"""The arithmetic and the wording of forecasts."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

import rsi_hosts
from rsi_cli.runs import cap_proposal
from rsi_core.forecast import arithmetic, sessions, wording
from rsi_core.forecast.arithmetic import Consumed, StartedStep
from rsi_core.forecast.records import TYPICAL, Effort, ForecastRequest, Rate, Sample
from rsi_core.metering.prices import Prices
from rsi_core.settings.schema import Layer, resolve
from rsi_core.wire.requests import Trial
from tests.support.plans import SHA, submission

OPUS = Prices.model_validate({"input": 4, "output": 20, "cacheRead": 0.2, "cacheWrite": 5})
RECORDED = Path(__file__).parents[1] / "sessions/recorded"


def forecast(
    kind="loop", prices=OPUS, notional=False, slots=8, so_far=arithmetic.NOTHING_CONSUMED, trial=0, **values
):
    resolved = resolve([Layer(source="a file", values=values)])
    asked = submission(kind, **({"suite": SHA, "trial": Trial(max_rollouts=trial)} if trial else {}))
    rates = {
        work: Rate(model="a/b", prices=prices, notional=notional, sample=sample)
        for work, sample in TYPICAL.items()
    }
    return arithmetic.forecast(asked.stages(resolved.settings), rates, resolved, slots, so_far)


def short(found):
    return {each["cap"]: each["enough"] for each in found["shortfalls"]}


def test_a_typical_loop_fits_the_default_minutes_but_on_a_dear_model_not_the_default_dollars():
    found = forecast()

    assert (found["usd"], found["minutes"]) == (pytest.approx(4 * 1.2 + 3 * 0.141), 3 * 6 + 2)
    assert wording.summary(found) == (
        "about $5.22 and 20 minutes on a/b. "
        "One probe takes $1.20 and 6 minutes, going by a typical probe of 25 turns."
    )
    assert wording.warning(found["shortfalls"]) == (
        "The run's cap of $2.00 (default) cannot cover the forecast. It may stop unfinished without --max-usd 8."
    )
    assert short(forecast(maxUsd=8)) == {}


@pytest.mark.parametrize(
    ("given", "probes", "editors", "minutes"),
    [
        ({"kind": "probe", "k": 3}, 3, 0, 12),
        ({"k": 2}, 8, 7, 6 + 2 + 12 + 1 + 6 + 1),
        ({"k": 2, "maxParallel": 4}, 8, 7, 6 + 1 + 6 + 1 + 6 + 1),
        ({"k": 2, "maxParallel": 4, "mode": "sequential"}, 8, 7, 6 + 2 * 14 + 1),
        ({"slots": 1}, 4, 3, 27),
        ({"trial": 101}, 104, 3, 20 + 300),
    ],
)
def test_dollars_follow_the_steps_and_minutes_follow_how_many_run_at_once(given, probes, editors, minutes):
    found = forecast(**given)

    assert (found["usd"], found["minutes"]) == (pytest.approx(probes * 1.2 + editors * 0.141), minutes)
    assert wording.summary(found).startswith("up to") == ("trial" in given)


def test_a_free_model_has_minutes_only_and_they_can_fall_short():
    found = forecast(prices=Prices(), maxRunMinutes=5, maxUsd=0.01)

    assert "$" not in wording.summary(found)
    assert short(found) == {"maxRunMinutes": 30}
    assert "5 minutes (a file)" in wording.warning(found["shortfalls"])


def test_a_subscriptions_dollars_fall_short_only_of_a_cap_that_someone_set():
    assert short(found := forecast(notional=True)) == {}
    assert "$5.22 notional" in wording.summary(found)
    assert short(forecast(notional=True, maxUsd=2)) == {"maxUsd": 8}


def test_finished_steps_replace_the_assumption_and_running_ones_are_not_counted_twice():
    steps = [
        StartedStep("probe", True, 0.1, 30),
        StartedStep("probe", True, 0.3, 90),
        StartedStep("probe", False, 0.05, 20),
    ]
    # Half a dollar went to an attempt that errored.
    found = forecast("probe", k=6, so_far=Consumed(usd=0.95, seconds=110, steps=steps))

    assert (found["usd"], found["minutes"]) == (pytest.approx(0.5 + 6 * 0.2), (110 + 2 * 60 - 20) / 60)
    assert short(found) == {}
    assert "$0.20 and 60 seconds, going by this run's 2 finished probes" in wording.summary(found)


def test_a_step_that_outruns_the_mean_never_brings_the_forecast_below_what_is_spent():
    steps = [StartedStep("probe", True, 0.1, 30), StartedStep("probe", False, 3, 600)]

    found = forecast("probe", k=2, so_far=Consumed(usd=3.1, seconds=600, steps=steps))

    assert (found["usd"], found["minutes"], short(found)) == (3.1, 10, {"maxUsd": 5})


def test_tiers_go_by_one_call_and_a_cache_with_no_price_for_writes_bills_them_as_input():
    tiered = Prices.model_validate({"input": 1, "tiers": [{"inputTokensAbove": 100_000, "input": 10}]})

    assert arithmetic.price(Effort(calls=20, input=1_000_000), tiered) == pytest.approx(1)
    assert arithmetic.price(Effort(calls=5, input=1_000_000), tiered) == pytest.approx(10)
    assert arithmetic.price(Effort(calls=20, cache_write=1_000_000), tiered) == pytest.approx(1)


def test_a_batch_adds_up_its_runs_and_they_share_the_clusters_slots():
    groups = [
        {"runs": 10, "each": forecast("probe", slots=4)},
        {"runs": 2, "each": forecast("probe", k=3, slots=4)},
    ]

    found = arithmetic.of_batch(groups, max_usd=5)

    assert (found["usd"], found["minutes"], short(found)) == (pytest.approx(19.2), 16 * 6 / 4, {"maxUsd": 30})
    assert short(arithmetic.of_batch(groups, max_usd=20)) == {}


def test_a_batchs_finished_runs_correct_its_forecast_and_those_that_failed_do_not():
    begun = {"queued": (6, 0), "running": (2, 0.5), "failed": (5, 0.25)}

    assert arithmetic.batch_usd(begun) is None
    assert arithmetic.batch_usd(begun | {"pending": (1, 3), "unchanged": (1, 1)}) == 10 * 2 + 0.25


@pytest.mark.parametrize(
    ("given", "usd"),
    [
        ({}, 8),
        ({"prices": Prices(input=0.1, output=0.5)}, 2),
        ({"prices": Prices()}, None),
        ({"notional": True}, None),
    ],
    ids=["dear", "cheap", "free", "subscription"],
)
def test_init_proposes_a_cap_only_for_dollars_that_are_paid(given, usd):
    assert cap_proposal.fitting(forecast(**given), default=2).usd == usd


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "check", "forecast": ForecastRequest()},
        {"kind": "loop", "fake": "valid", "forecast": ForecastRequest()},
        {"kind": "forecast", "forecast": ForecastRequest()},
        {"kind": "forecast", "intent": "loop"},
    ],
)
def test_a_forecast_of_nothing_is_refused(fields):
    with pytest.raises(ValidationError, match="calls a real model"):
        submission(**fields)


def effort(lines, host="pi"):
    adapter = rsi_hosts.get(host).sessions(Path())
    return sessions.effort((entry, adapter.usage(line)) for line in lines if (entry := adapter.entry(line)))


def session(*prompts):
    """Each prompt is the tools that it used. A message takes 10 seconds, and the user an hour."""
    for hour, tools in enumerate(prompts):
        usage = {"role": "assistant", "usage": {"input": 100, "output": 10, "cacheRead": 1000}}
        messages = [{"role": "user"}]
        for tool in tools:
            messages += [usage, {"role": "toolResult", "toolName": tool}]
        for place, message in enumerate([*messages, usage]):
            at = f"2026-01-01T{hour:02}:{place // 6:02}:{place % 6}0Z"
            yield json.dumps({"type": "message", "timestamp": at, "message": message}).encode() + b"\r\n"
        yield b'{"type": "message", "cut off'


@pytest.mark.parametrize(
    ("prompts", "calls", "seconds"),
    [
        ([["read", "edit"], ["bash"] * 9], 3, 50),
        ([[], ["read"], ["write"], ["edit"]], 5, 70),
        ([["read"], ["read", "bash"]], 2, 30),
    ],
)
def test_a_session_counts_up_to_its_first_change_without_the_users_time(prompts, calls, seconds):
    assert effort(session(*prompts)) == Effort(
        calls=calls, input=100 * calls, output=10 * calls, cache_read=1000 * calls, seconds=seconds
    )


def test_a_chat_is_no_probe_and_both_hosts_sessions_are_understood():
    assert effort(session([], [])) is None
    files = [next(RECORDED.glob(f"{host}/ordinary/*.jsonl")) for host in ("pi", "omp")]
    efforts = [effort(file.read_bytes().split(b"\n"), file.parts[-3]) for file in files]
    assert all(each.calls > 1 and each.input > 1000 and each.seconds > 0 for each in efforts)
    assert Sample.of("sessions", efforts).effort.input == (efforts[0].input + efforts[1].input) / 2
