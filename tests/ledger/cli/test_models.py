"""`rsi suite run` and `rsi trial --against-model`, with given rollouts."""

import pytest

from rsi_api.ledger.runs import forecasts, steps, trials
from rsi_api.ledger.tables import Run
from rsi_core.forecast.records import TYPICAL, Rate
from rsi_core.metering.cost import Cost
from rsi_core.metering.prices import Prices
from rsi_core.runs.steps import Rated
from rsi_core.trials.costs import FEWEST_PAIRS
from tests.support.plans import ERROR, PINNED, probed
from tests.trials.scenes import add_rule, write_suite
from tests.web.scenes import Reader, link

RATES = dict.fromkeys(("probe", "baseline"), Rate(model="a/old", prices=Prices(), sample=TYPICAL["probe"]))


@pytest.fixture(autouse=True)
def suite(user):
    write_suite(user, "true")
    user.commit()


def test_a_score_waits_for_all_its_rollouts_and_names_its_harness(user, worker, ledger):
    assert "at most --repeats 1000" in user.error("suite", "run", "--repeats", 1001, code=2)
    worker.given = {"score": lambda _, claim: (ERROR if claim.step.spec.task else probed(True), {})}
    failed = user.json("suite", "run", "--fake", "--repeats", 4, code=1)
    number = failed["run"]
    assert (failed["pass_rate"], failed["interval"], failed["next"]) == (None, None, f"rsi resume {number}")

    worker.given = {"score": lambda _, claim: (probed(not claim.step.spec.task), {})}
    resumed = user.run("resume", number)

    score = user.json("status", number)["score"]
    assert [(task["passed"], task["rollouts"]) for task in score["tasks"]] == [(4, 4), (0, 4)]
    assert resumed.out.splitlines()[-1] == f"next: rsi show {number}"
    for shown in (resumed.out, Reader(link(ledger.client())).get(f"runs/{number}").text):
        assert "Pass rate: 50% (90% interval 20% to 80%) over 8 rollouts of 2 tasks." in shown
    assert "has no trial" in user.error("trial", "--attach", number, code=2)
    add_rule(user, "Be brief.")
    later = user.ended(user.json("suite", "run", "--fake", "--force", "--detach"))["score"]
    assert (later["suite"] == score["suite"], later["harness"] == score["harness"]) == (True, False)


def test_a_trial_of_models_refuses_what_it_cannot_compare(user):
    for options, problem in (
        (["a/old", "--against", "HEAD"], "Give one of these"),
        (["a/old", "--fake"], "Leave out --fake"),
        (["a/old", "--model", "a/old"], "Both sides would use a/old"),
        ([" "], "give a model"),
    ):
        assert problem in user.error("trial", "--against-model", *options, code=2)


def test_a_priced_model_is_dearer_than_a_free_one_and_proves_nothing_of_a_harness(user, worker, ledger):
    def pin(solver):
        def pinned(_, claim):
            own = {"resolved": claim.run.resolved, "solver": solver, "editor": solver, "baseline": "a/old"}
            return PINNED.model_copy(update=own), {}

        worker.given["snapshot"] = pinned

    def rollout(_, claim):
        is_new = claim.step.spec.side == "candidate"
        cost = Cost(usd=0.01, tokens=100) if is_new else Cost(usd=0, tokens=900)
        return probed(True).model_copy(update={"cost": cost}), {}

    worker.given = {"forecast": lambda *_: (Rated(rates=RATES, slots=1), {}), "rollout": rollout}
    pin("a/old")
    same = user.json("trial", "--against-model", "a/old", code=1)
    assert ("Both sides would use a/old" in same["reason"]["message"], same["rollouts"]) == (True, 0)
    pin("b/new")

    done = user.run("trial", "--against-model", "a/old", "--max-rollouts", 2 * FEWEST_PAIRS, "--markdown")

    assert (done.code, done.out.splitlines()[0]) == (0, "### Model trial: inconclusive")
    assert "The candidate is b/new, and the baseline is a/old" in done.out
    assert "Cost: dearer. Only the candidate cost money." in done.out
    status = user.json("status")
    with ledger.database.transaction() as session:
        run = session.query(Run).filter_by(number=int(status["run"])).one()
        corrected = forecasts.corrected(session, run, steps.all_results(session, run))
        assert [unit["measured"] for unit in corrected["units"]] == 2 * [FEWEST_PAIRS]
        assert run.connections == ["a", "b"]
        assert trials.of_change(session, run, tuple(status["trial"]["surfaces"])) == []
