"""Trials with real pi and the scripted model."""

import pytest

from rsi_core.trials import power
from tests.trials.scenes import add_rule, write_suite

HELPS = "Before you finish, run `python3 scripts/build_prices.py`."


def test_a_rule_that_helps_is_found_better_and_each_sides_cost_is_counted(user, model):
    add_rule(user, "Be brief.")
    write_suite(user, "python3 check.py")
    user.commit()
    add_rule(user, HELPS)
    rollouts = 2 * power.fewest_pairs()

    options = ("--against", "HEAD", "--max-rollouts", rollouts, "--require", "better")
    run = user.json("trial", *options)

    assert (run["verdict"], run["difference"], run["rollouts"]) == ("better", 1, rollouts)
    low, high = run["interval"]
    assert (low > 0, high < 0) == (True, False)
    trial = run["trial"]
    assert sum(trial["usd"].values()) * rollouts / 2 == pytest.approx(run["usd"])
    assert trial["tokens"]["candidate"] > trial["tokens"]["baseline"] > 0
    assert (trial["cost_unit"], run["cost_verdict"], run["cost_interval"]) == ("usd", "inconclusive", None)
    # The scripted model bills each prompt in full. The compared cost has the extra turn's prompt in the cache.
    assert 1 < run["cost_ratio"] < trial["usd"]["candidate"] / trial["usd"]["baseline"]
    user.json("trial", "--attach", run["run"], "--require", "cheaper", code=3)
    assert trial["turns"]["candidate"] - trial["turns"]["baseline"] == 1
    firsts = [call.request for call in model.calls if not call.request.turns]
    assert sum(HELPS in request.system for request in firsts) == rollouts / 2
