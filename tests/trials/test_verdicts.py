"""Trials with real pi and the scripted model."""

import pytest

from rsi_core.trials import power
from tests.trials.scenes import add_rule, write_suite

HELPS = "Before you finish, run `python3 scripts/build_prices.py`."


@pytest.mark.parametrize(
    ("committed", "rule", "verdict", "difference"),
    [
        ("Be brief.", HELPS, "better", 1),
        (HELPS, "Before you finish, run `git checkout shipping.py`.", "worse", -1),
        ("Be brief.", "Prefer British spelling.", "inconclusive", 0),
    ],
    ids=["helps", "harms", "irrelevant"],
)
def test_a_rule_gets_the_verdict_that_it_deserves(user, model, committed, rule, verdict, difference):
    add_rule(user, committed)
    write_suite(user, "python3 check.py")
    user.commit()
    add_rule(user, rule)
    # Just enough for a verdict, so that `inconclusive` could have been another.
    rollouts = 2 * power.fewest_pairs()

    options = ("--against", "HEAD", "--max-rollouts", rollouts, "--require", "better")
    run = user.json("trial", *options, code=0 if verdict == "better" else 3)

    assert (run["verdict"], run["difference"], run["rollouts"]) == (verdict, difference, rollouts)
    low, high = run["interval"]
    assert (low > 0, high < 0) == (verdict == "better", verdict == "worse")
    trial = run["trial"]
    assert sum(trial["usd"].values()) * rollouts / 2 == pytest.approx(run["usd"])
    assert trial["tokens"]["candidate"] > trial["tokens"]["baseline"] > 0
    assert trial["turns"]["candidate"] - trial["turns"]["baseline"] == abs(difference)
    firsts = [call.request for call in model.calls if not call.request.turns]
    assert sum(rule in request.system for request in firsts) == rollouts / 2
