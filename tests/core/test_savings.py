"""The tests of cost and of "no worse", and the ends that they give a trial."""

from itertools import product
from random import Random

import pytest

from rsi_core.metering import cost
from rsi_core.metering.cost import Cost
from rsi_core.metering.prices import Prices
from rsi_core.runs.benefit import NO_SIGN
from rsi_core.runs.board import Tally
from rsi_core.runs.steps import TrialStep
from rsi_core.trajectory import Usage
from rsi_core.trials import betting, costs, pairs, wording
from rsi_core.trials.standing import Standing
from tests.support.plans import ARRANGED, PINNED, SHA, drive, edited, probed, submission

PRICES = Prices(input=3, output=15, cacheRead=0.3, cacheWrite=3.75)


def standing(differences, paid=None, margin=0.1):
    found = Standing()
    for index, difference in enumerate(differences):
        found = found.after(difference, paid and paid[index], margin)
    return found


def on_cost(paid):
    return standing([0] * len(paid), paid).at_planned_size().costs.verdict


def played(outcome, rollouts=400, settings=None, **asked):
    trial = submission("trial", suite=SHA, trial={"max_rollouts": rollouts, "surface": SHA, **asked})
    fixed = {"snapshot": PINNED, "arrange": ARRANGED}
    return drive(trial, lambda step: fixed.get(step.kind) or outcome(step), **settings or {})


def play(*given, **asked):
    return played(*given, **asked).tallies[""]


def sides(baseline, candidate):
    return lambda step: probed(*(baseline if step.side == "baseline" else candidate))


def test_a_cache_that_another_rollout_warmed_saves_nothing():
    cold = [Usage(cache_write=1000, output=10), Usage(input=200, cache_read=1000, output=10)]
    warm = [Usage(cache_read=1000, output=10), Usage(cache_read=1200, output=10)]
    assert cost.of(cold, PRICES) == cost.of(warm, PRICES)
    assert cost.of(cold, PRICES).usd == pytest.approx((1200 * 3.75 + 1000 * 0.3 + 20 * 15) / 1e6)


def test_a_subagent_pays_for_its_own_prompt():
    calls = [Usage(1000, 1), Usage(400, 1), Usage(500, 1), Usage(1100, 1)]
    assert cost.of(calls, PRICES).usd == pytest.approx((1600 * 3.75 + 1400 * 0.3 + 4 * 15) / 1e6)


def test_a_free_model_costs_its_tokens_and_one_without_a_cache_all_its_input():
    calls = [Usage(1000, 10), Usage(1200, 10)]
    assert cost.of(calls, Prices()) == cost.Cost(usd=0, tokens=2220)
    assert cost.of(calls, Prices(input=1, output=1)).usd == pytest.approx(2220 / 1e6)


def test_tokens_are_compared_only_where_both_sides_are_free():
    free, priced, no_call = (cost.Cost(usd=usd, tokens=tokens) for usd, tokens in ((0, 9), (0.5, 4), (0, 0)))
    found = [cost.comparable(free, other) for other in (free, priced, no_call)]
    assert found == [(9, 9), (0, 0.5), (0, 0)]


def test_cost_gets_no_verdict_and_no_interval_from_too_few_pairs():
    paid = [(2, 1)] * costs.FEWEST_PAIRS
    assert (on_cost(paid[1:]), costs.interval(paid[1:], len(paid) - 1)) == ("inconclusive", None)
    assert (on_cost(paid), on_cost([pair[::-1] for pair in paid])) == ("cheaper", "dearer")


@pytest.mark.parametrize("runaway", [8, 30])
def test_a_side_that_is_usually_cheaper_and_sometimes_far_dearer_is_not_cheaper(runaway):
    paid = ([(1, 0.5)] * 19 + [(1, runaway)]) * 3
    assert standing([0] * 60, paid).costs.cheaper.won
    assert on_cost(paid) == "inconclusive"


# The candidate saves a fifth, and costs more in one pair of three.
MODEST = [(1, 0.45), (1, 0.45), (1, 1.5)] * 25


def modest(step):
    return probed(True, round(100 * MODEST[(step.pair - 1) % 3][step.side == "candidate"]))


def test_only_the_reading_at_the_planned_size_is_lenient():
    assert standing([0] * 75, MODEST).costs.verdict == "inconclusive"
    found = play(modest, 150, require="cheaper")
    assert (found.pairs, found.costs.verdict) == (75, "cheaper")
    assert 75 < play(modest, 600, require="cheaper").pairs < 100


def test_a_continued_trial_gets_no_second_lenient_reading():
    results = {"arrange": ARRANGED}
    step = TrialStep(kind="arrange", trial={"max_rollouts": 150, "surface": SHA}, cost_read_after=40)
    assert [pair.number for pair in pairs.planned(step, results) if pair.completes] == [40]


def test_a_saving_that_was_granted_goes_when_a_later_rollout_runs_away():
    granted = standing([0] * 75, MODEST).at_planned_size()
    assert granted.after(0, (1, 1), 0.1).costs.verdict == "cheaper"
    assert granted.after(0, (1, 9), 0.1).costs.verdict == "inconclusive"
    assert costs.interval([*MODEST, (1, 1)], 75)[1] < 1 < costs.interval([*MODEST, (1, 9)], 75)[1]


def test_the_interval_of_cost_holds_the_ratio_and_agrees_with_the_verdict():
    random, seen = Random(0), set()
    for _ in range(40):
        shift = random.uniform(-0.6, 0.6)
        paid = [(random.lognormvariate(0, 0.4), random.lognormvariate(shift, 0.4)) for _ in range(50)]
        (low, high), verdict = costs.interval(paid, len(paid)), on_cost(paid)
        assert low < costs.ratio(paid) < high
        assert (low > 1, high < 1) == (verdict == "dearer", verdict == "cheaper")
        seen.add(verdict)
    assert len(seen) == 3


def test_rollouts_that_cost_nothing_give_no_ratio():
    paid = [(0, 0)] * 40
    assert (on_cost(paid), costs.ratio(paid), costs.interval(paid, 40)) == ("inconclusive", None, None)


def test_the_interval_of_passes_agrees_with_both_verdicts_after_every_pair():
    random, seen = Random(0), set()
    for weights in [(1, 40, 1), (3, 4, 1), (1, 4, 3), (2, 2, 2)]:
        found = Standing()
        while found.scored < 120 and found.on_passes != "worse":
            found = found.after(random.choices((1, 0, -1), weights)[0], None, 0.1)
            read = found.conclusion(0.1)
            low, high = read.interval
            assert low <= read.difference <= high
            assert (low > 0, high < 0) == (read.verdict == "better", read.verdict == "worse")
            assert (low > -0.1) == found.no_worse
            seen.add((read.verdict, found.no_worse))
    assert len(seen) == 4


def test_the_bet_against_a_loss_is_fair_when_the_margin_is_lost():
    chances, mean = {1: 0.1, 0: 0.7, -1: 0.2}, 0
    for path in product(chances, repeat=4):
        chance = 1
        for difference in path:
            chance *= chances[difference]
        mean += chance * 20 ** (standing(path).against_loss / betting.GOAL)
    assert mean == pytest.approx(1)


def test_a_trial_ends_when_its_requirement_is_met_and_a_wider_margin_is_met_sooner():
    outcome = sides((True, 100), (True, 50))
    wide, narrow = (play(outcome, require="no-worse", margin=margin) for margin in (0.3, 0.1))
    saving = play(outcome, require="cheaper", margin=0.3)
    assert wide.pairs < saving.pairs == costs.EARLIEST_STOP
    assert wide.pairs < narrow.pairs < 60
    assert (wide.met, saving.met, saving.verdict) == ({"no-worse"}, {"cheaper", "no-worse"}, "inconclusive")
    assert Tally.model_validate_json(saving.model_dump_json()) == saving


def test_giving_up_early_is_never_cheaper():
    found = play(
        lambda step: probed(True, 100) if step.side == "baseline" else probed(step.pair % 9 > 0, 10),
        require="cheaper",
    )
    assert (found.costs.verdict, found.verdict, found.met) == ("cheaper", "worse", set())


@pytest.mark.parametrize(("tokens", "verdict"), [(50, "cheaper"), (200, "dearer")])
def test_a_better_candidate_goes_on_until_its_cost_is_known_if_that_is_required(tokens, verdict):
    outcome = sides((False, 100), (True, tokens))
    found = play(outcome, require="cheaper")
    assert (found.verdict, found.costs.verdict, found.pairs) == ("better", verdict, costs.EARLIEST_STOP)
    assert play(outcome).pairs == betting.wins_needed(0)


def test_a_trial_stops_once_its_requirement_is_out_of_reach():
    outcome = sides((True, 100), (True, 100))
    assert play(outcome, 40, require="better").pairs == 20 - betting.wins_needed(0) + 1


def test_a_trial_without_a_requirement_stops_only_when_no_verdict_at_all_is_left():
    equal = sides((True, 100), (True, 100))
    short, long = play(equal, 40), play(equal, 200)
    assert 20 - betting.wins_needed(0) < short.pairs < 20
    assert (long.no_worse, 100 - betting.wins_needed(0) < long.pairs < 100) == (True, True)
    # Its verdict on cost can change up to the last pair.
    assert [play(sides((True, 100), (True, tokens)), 80).pairs for tokens in (50, 200)] == [40, 40]
    assert play(equal, 8).pairs == 4


@pytest.mark.parametrize(("ties", "no_worse"), [(20, False), (40, False), (80, True)])
def test_a_trial_that_measured_no_cost_keeps_its_length_and_its_interval(ties, no_worse):
    results = played(sides((True,), (True,)), 2 * ties).results
    step = results.steps["arrange"]
    found = pairs.standing(pairs.counted(step, results), step.trial)
    assert (found.conclusion(0.1), found.no_worse) == (betting.conclude([0] * ties), no_worse)


def test_dollars_are_never_compared_with_a_free_models_tokens():
    def outcome(step):
        paid = Cost(usd=0.01 if step.side == "candidate" else 0, tokens=1000)
        return probed(True).model_copy(update={"cost": paid})

    assert play(outcome, require="cheaper").costs.verdict == "dearer"


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({"cost_ratio": None, "cost_unit": "tokens"}, "Cost: not measured."),
        ({"cost_ratio": None}, "Cost: dearer. Only the candidate cost money."),
        ({"pairs": 5, "cost_verdict": "inconclusive"}, "+100% in dollars (a verdict and an interval take"),
        ({}, "dearer, +100% in dollars (these pairs set no upper bound)"),
        ({"cost_interval": (1 + 1e-9, 3)}, "(90% interval +0.0001% to +200%)"),
    ],
)
def test_the_line_on_cost_says_why_a_figure_is_missing(figures, said):
    usual = {"cost_verdict": "dearer", "cost_ratio": 2, "cost_interval": None, "cost_unit": "usd"}
    assert said in wording.cost(usual | {"pairs": 200, "confidence": 0.9} | figures)


@pytest.mark.parametrize(
    ("verdict", "margin", "proved"),
    [
        ("inconclusive", 0.1, {"no-worse"}),
        ("inconclusive", 0.5, set()),
        ("better", 0.5, {"better", "no-worse"}),
    ],
)
def test_a_wide_margin_proves_nothing_to_others(verdict, margin, proved):
    trial = {"verdict": verdict, "cost_verdict": "inconclusive", "no_worse": True, "margin": margin}
    assert wording.proved(trial) == proved


def test_a_trial_does_not_stop_at_no_worse_where_the_project_also_requires_better():
    def outcome(step):
        return probed(step.side == "candidate" or step.pair % 10 > 0, 100)

    assert play(outcome, 400, {"requireTrial": "no-worse"}).met == {"no-worse"}
    assert play(outcome, 400, {"requireTrial": "no-worse", "requireBetter": True}).verdict == "better"
    assert played(outcome, 2, {"requireBetter": True}).results.steps["arrange"].trial.require == "better"


@pytest.mark.parametrize("require", ["better", "no-worse", None])
def test_no_outcome_settles_a_trial_that_was_given_up(require):
    given_up = 0
    for start in ([0] * 8, [1, 1, 1, -1], [1, -1, 0, 0, 0], [1, 0, 0, 1, 0, 0], [-1, -1, 0]):
        for more in range(1, 6):
            if not standing(start, margin=0.2).can_settle(require, 0.2, more):
                given_up += 1
                ends = (standing([*start, *rest], margin=0.2) for rest in product((1, 0, -1), repeat=more))
                known = set() if require else standing(start, margin=0.2).met
                assert not any(end.settles(require) or (not require and end.met - known) for end in ends)
    assert given_up > 5


def test_the_estimate_of_further_rollouts_is_near_what_they_take():
    def after(pairs):
        return standing(([1, -1] + [0] * 8) * (pairs // 10), [(1, 0.9)] * pairs)

    more = after(50).more_rollouts(0.1)
    needed = next(2 * (pairs - 50) for pairs in range(50, 400, 10) if "cheaper" in after(pairs).met)
    assert (more["better"], more["cheaper"]) == (None, pytest.approx(needed, rel=0.25))


@pytest.mark.parametrize(
    ("required", "tokens", "margin", "hold"),
    [
        ("cheaper", 50, 0.1, None),
        ("cheaper", 200, 0.1, "its trial did not find it cheaper and no worse"),
        ("cheaper", 50, 0.3, NO_SIGN),
        ("no-worse", 100, 0.1, NO_SIGN),
    ],
)
def test_a_loops_trial_aims_at_what_the_project_requires_and_only_a_benefit_lifts_its_hold(
    required, tokens, margin, hold
):
    def outcome(step):
        fixed = {"snapshot": PINNED, "arrange": ARRANGED, "propose": edited(), "compose": edited()}
        return fixed.get(step.kind) or probed(True, tokens if step.surface == "candidate" else 100)

    loop = submission("loop", suite=SHA, trial={"max_rollouts": 200, "margin": margin})
    assert drive(loop, outcome, requireTrial=required).end.hold == hold
