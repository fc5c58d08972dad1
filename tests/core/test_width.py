"""The rules of a run that uses the free slots, apart from those that need the ledger."""

from dataclasses import replace

import pytest

from rsi_core.forecast import arithmetic
from rsi_core.forecast.records import TYPICAL, Rate
from rsi_core.metering.prices import Prices
from rsi_core.runs.width import WIDEST, Conditions, width
from rsi_core.settings import trust
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Layer, Resolved, Settings, resolve
from tests.support.plans import ARRANGED, PINNED, SHA, drive, probed, submission

TRIAL = submission("trial", suite=SHA, trial={"max_rollouts": 100, "surface": SHA})


def layers(**values):
    return [Layer(source="a file", values=values)]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, 8),
        ({"slots": 1000}, WIDEST),
        ({"slots": 1}, 2),
        ({"unspent_usd": 10, "rollout_usd": 1}, 5),
        ({"unspent_usd": -1, "rollout_usd": 1}, 2),
        ({"unspent_usd": 10, "rollout_usd": None}, 2),
        ({"tolerated": 3}, 3),
    ],
)
def test_the_tightest_limit_decides_and_none_goes_below_the_usual_width(changed, expected):
    assert width(replace(Conditions(slots=8), **changed)) == expected


def test_only_a_run_on_a_suite_without_max_parallel_uses_the_free_slots_and_its_description_says_so():
    vetting = submission("suite", suite=SHA, vetting={"tasks": 1, "repeats": 1})
    for asked in (TRIAL, vetting, submission("loop", suite=SHA, trial={"max_rollouts": 20})):
        assert "as many at a time as slots and limits allow" in asked.describe(Settings(), "pi")
        assert "2 at a time" in asked.describe(resolve(layers(maxParallel=2)).settings, "pi")
    assert "2 at a time" in submission("loop").describe(Settings(), "pi")


def test_resuming_keeps_the_free_slots_and_a_released_runs_stored_width():
    stored = Resolved.model_validate({"settings": {"maxParallel": 2}, "sources": {}, "notes": []})
    resumed = [each.override(layers(maxUsd=9)).settings for each in (resolve([]), stored)]
    assert [TRIAL.uses_free_slots(settings) for settings in resumed] == [True, False]


@pytest.mark.parametrize(
    ("users", "strangers", "expected"),
    [(None, 2, 2), (None, 3, None), (6, 3, 3), (6, 7, 6), (1, None, 1), (1, 2, 1)],
)
def test_a_stranger_can_only_narrow(users, strangers, expected):
    found = trust.narrowed(layers(maxParallel=users), layers(maxParallel=strangers), [], ModelChoice())
    assert found.settings.max_parallel == expected


def test_a_trial_on_many_free_slots_runs_only_so_far_ahead_and_the_forecast_counts_the_same_waves():
    def outcome(step):
        return {"snapshot": PINNED, "arrange": ARRANGED}.get(step.kind) or probed(True)

    waves = [len(wave) for wave in drive(TRIAL, outcome, width=64).waves[2:]]
    assert waves == [20, 20, 20, 30, 10]
    assert len(drive(TRIAL, outcome, maxParallel=64).waves[2]) == 66

    rates = {"probe": Rate(model="a/b", prices=Prices(), sample=TYPICAL["probe"])}
    stages, nothing = TRIAL.stages(Settings()), arithmetic.NOTHING_CONSUMED
    minutes = [
        arithmetic.forecast(stages, rates, resolve([]), slots, nothing, on_free_slots=True)["minutes"]
        for slots in (64, 8)
    ]
    assert minutes == [6 * len(waves), 6 * 13]
