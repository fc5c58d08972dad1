"""Scoring a harness, and comparing two models on it, with real pi and scripted models."""

import json

import pytest

from rsi_cli.demo.messages import Reply
from tests.support.scripts import running_commands
from tests.trials.scenes import write_suite

FREE = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)


@pytest.fixture
def two_models(user, model):
    """Only the model `new` does the work, and only `old` is free."""
    works = running_commands("touch done")
    model.script = lambda request: works(request) if request.model == "new" else Reply("I would rather not.")
    unpriced = model.provider("anthropic-messages", None, id="unlisted")
    del unpriced["apiKey"]
    own = {"local": model.provider(id="new"), "other": model.provider(id="old", cost=FREE)}
    user.models(**own, **{"kimi-coding": unpriced})


def test_a_suites_run_scores_the_named_model_and_says_what_a_task_costs(user, model, two_models):
    tasks = write_suite(user, "test -e done", ["SUITE-ONE weigh parcels"])
    tasks.write_text(
        tasks.read_text() + '[[task]]\nid = "hard"\nprompt = "SUITE-TWO ship"\ncheck = "false"\n'
    )
    user.commit()

    run = user.json("suite", "run", "--model", "local/new")

    assert (run["outcome"], run["rollouts"], run["pass_rate"], run["model"]) == (
        "probed",
        2,
        0.5,
        "local/new",
    )
    assert [(task["id"], task["passed"]) for task in run["tasks"]] == [("t0", 1), ("hard", 0)]
    assert 0 < run["interval"][0] < 0.1 < 0.9 < run["interval"][1] < 1
    assert 2 * run["usd_per_task"] == pytest.approx(model.usd) == run["usd"] > 0
    assert [(unit["model"], unit["steps"]) for unit in run["forecast"]["units"]] == [("local/new", 2)]


def test_a_trial_of_models_gives_each_side_its_own_model_and_prices(user, model, two_models):
    write_suite(user, "test -e done")
    user.commit()
    options = ("--model", "local/new", "--max-rollouts", 2, "--against-model")

    unknown = user.json("trial", *options, "nowhere/zzz", code=1)
    assert ("nowhere/zzz" in unknown["reason"]["message"], model.calls) == (True, [])
    login = {"type": "oauth", "access": model.key, "refresh": "unused", "expires": 2**50}
    (user.agent / "auth.json").write_text(json.dumps({"kimi-coding": login}))
    unpriced = user.json("trial", *options, "kimi-coding/unlisted", code=1)
    assert ("its cost cannot be compared" in unpriced["reason"]["message"], model.calls) == (True, [])
    run = user.json("trial", *options, "other/old")

    trial = run["trial"]
    assert {side: each["model"] for side, each in trial["models"].items()} == {
        "baseline": "other/old",
        "candidate": "local/new",
    }
    assert (trial["pass_rate"], run["difference"]) == ({"baseline": 0, "candidate": 1}, 1)
    assert trial["usd"] == {"baseline": 0, "candidate": pytest.approx(model.usd)}
    assert (trial["cost_unit"], run["cost_ratio"]) == ("usd", None)
    units = [(unit["model"], unit["steps"], unit["usd"] > 0) for unit in run["forecast"]["units"]]
    assert units == [("local/new", 1, True), ("other/old", 1, False)]
