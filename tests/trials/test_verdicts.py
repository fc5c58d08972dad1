"""Trials with real pi and the scripted model."""

import pytest

from tests.trials.scenes import add_rule, write_suite

HELPS = "Before you finish, run `python3 scripts/build_prices.py`."


def test_a_rule_that_helps_wins_its_pairs_and_each_sides_cost_is_counted(user, model):
    add_rule(user, "Be brief.")
    write_suite(user, "python3 check.py")
    user.commit()
    add_rule(user, HELPS)
    rollouts = 4

    run = user.json("trial", "--against", "HEAD", "--max-rollouts", rollouts)

    assert (run["difference"], run["rollouts"]) == (1, rollouts)
    trial = run["trial"]
    assert sum(trial["usd"].values()) * rollouts / 2 == pytest.approx(run["usd"])
    assert trial["tokens"]["candidate"] > trial["tokens"]["baseline"] > 0
    assert trial["turns"]["candidate"] - trial["turns"]["baseline"] == 1
    firsts = [call.request for call in model.calls if not call.request.turns]
    assert sum(HELPS in request.system for request in firsts) == rollouts / 2
