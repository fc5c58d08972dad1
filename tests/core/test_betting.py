from itertools import permutations, product
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.trials.betting import CONFIDENCE, ERROR, Conclusion, conclude, decide, stop_at
from rsi_core.trials.power import POWER, detectable, fewest_pairs
from tests.support.odds import Kind, cancelling, chance_of_better, order

# Runs of one result reach a verdict, or reverse a lead, far more often than single results do.
runs = st.lists(st.tuples(st.sampled_from([1, 0, -1]), st.integers(1, 9)), max_size=15)
trials = runs.map(lambda drawn: [difference for difference, length in drawn for _ in range(length)])
repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.mark.parametrize(("losses", "wins"), [(0, 7), (1, 9), (2, 11), (5, 17), (10, 26)])
def test_a_verdict_takes_more_wins_for_each_loss_and_ties_do_not_count(losses, wins):
    short = [-1, 1] * losses + [1, 0] * (wins - losses - 1)
    assert decide(short) is None
    assert decide([*short, 1]) == "better"
    assert stop_at([*short, 1]) == len(short) + 1


@repeatable
@given(trials)
def test_reading_after_every_pair_gives_what_reading_at_the_end_does(differences):
    early = (length for length in range(len(differences) + 1) if decide(differences[:length]))
    stop = next(early, None)
    assert stop_at(differences) == stop
    assert conclude(differences) == conclude(differences[:stop])


@repeatable
@given(trials)
def test_the_interval_holds_the_estimate_and_leaves_out_zero_exactly_when_there_is_a_verdict(differences):
    found = conclude(differences)
    low, high = found.interval
    assert -1 <= low <= found.difference <= high <= 1
    assert (low > 0, high < 0) == (found.verdict == "better", found.verdict == "worse")


@repeatable
@given(trials)
def test_swapping_the_surfaces_mirrors_the_conclusion(differences):
    found = conclude(differences)
    opposite = {"better": "worse", "worse": "better"}.get(found.verdict, "inconclusive")
    low, high = found.interval
    mirrored = Conclusion(opposite, found.pairs, -found.difference, (-high, -low))
    assert conclude([-each for each in differences]) == mirrored


def test_pairs_after_the_verdict_are_left_out():
    found = conclude([1] * 7 + [-1] * 40)
    assert (found.verdict, found.pairs, found.difference) == ("better", 7, 1)


def test_no_pairs_show_nothing():
    assert conclude([]) == Conclusion("inconclusive", 0, 0, (-1, 1))


def test_ties_narrow_the_interval_around_zero():
    assert conclude([0] * 10).interval == pytest.approx((-0.3934, 0.3934), abs=1e-3)
    assert conclude([0] * 75).interval == pytest.approx((-0.0699, 0.0699), abs=1e-3)


def test_a_long_trial_finds_a_small_gain_and_does_not_overflow():
    assert decide(([1, -1] * 4 + [1, 0]) * 150) == "better"
    low, high = conclude([1, -1] * 2000).interval
    assert -0.1 < low < 0 < high < 0.1


@pytest.mark.parametrize("difference", [2, 0.5, None])
def test_a_difference_that_no_pair_can_have_is_refused(difference):
    with pytest.raises(ValueError, match="pair 2 must be 1, 0 or -1"):
        conclude([1, difference])


@pytest.mark.parametrize("win", [0.2, 0.5, 0.65, 0.9])
def test_the_interval_covers_the_true_difference_though_the_trial_stops_early(win):
    covered, running = 0, {0: (1, [])}
    for played in range(1, 31):
        following = {}
        for (chance, before), difference in product(running.values(), (1, -1)):
            path = [*before, difference]
            reached = chance * (win if difference == 1 else 1 - win)
            if decide(path) or played == 30:
                low, high = conclude(path).interval
                covered += reached * (low <= 2 * win - 1 <= high)
            else:
                following[sum(path)] = (following.get(sum(path), [0])[0] + reached, path)
        running = following
    assert CONFIDENCE <= covered < 1


def test_the_exact_odds_are_those_of_deciding_every_shuffle_and_outcome():
    wins, total = [0.9, 0.9, 0.6], 0
    kinds = {tuple(wins[task] for task in lap) for lap in permutations(range(3))}
    better = [path for path in product((1, -1), repeat=10) if decide(path) == "better"]
    for laps, path in product(product(kinds, repeat=4), better):
        planned = [win for lap in laps for win in lap]
        total += prod(win if won == 1 else 1 - win for win, won in zip(planned, path, strict=False))
    assert chance_of_better(10, Kind(2, 0.9, 0.1), Kind(1, 0.6, 0.4)) == pytest.approx(total / 3**4)


def test_equal_surfaces_are_rarely_told_apart_however_long_the_trial():
    assert ERROR / 2 < chance_of_better(1000, Kind(1, 0.5, 0.5)) <= ERROR


@pytest.mark.parametrize(("helped", "harmed"), [(1, 1), (1, 9), (9, 1), (15, 15)])
@pytest.mark.parametrize("strength", [0.2, 0.8])
def test_gains_that_cancel_losses_are_rarely_called_better(helped, harmed, strength):
    assert 0 < chance_of_better(75, *cancelling(helped, harmed, strength, ties=False)) <= ERROR


def test_a_rise_from_half_to_four_fifths_is_found_nine_times_in_ten_and_mostly_within_thirty_pairs():
    rise = Kind(1, 0.8 * 0.5, 0.2 * 0.5)
    assert chance_of_better(75, rise) >= 0.9
    assert chance_of_better(30, rise) >= 0.5


@pytest.mark.parametrize("pairs", [20, 40, 75])
def test_the_detectable_gain_is_the_smallest_that_is_found_often_enough(pairs):
    def found(gain):
        return chance_of_better(pairs, Kind(1, (0.5 + gain) / 2, (0.5 - gain) / 2))

    assert found(detectable(pairs) - 0.01) < POWER <= found(detectable(pairs))


def test_too_few_pairs_detect_nothing():
    assert decide([1] * fewest_pairs()) == "better"
    assert decide([1] * (fewest_pairs() - 1)) is None
    assert detectable(0) is detectable(fewest_pairs()) is None


def test_a_huge_budget_is_answered_too():
    assert 0.04 <= detectable(10**9) <= 0.06


def test_each_pass_takes_every_task_once_in_a_new_order():
    planned = order(30, 7, 90)
    passes = {tuple(planned[start : start + 30]) for start in (0, 30, 60)}
    assert [sorted(each) for each in passes] == [list(range(30))] * 3


def test_a_recorded_seed_keeps_its_order_whatever_the_budget():
    assert order(5, 7, 12) == order(5, 7, 100)[:12] == [0, 2, 4, 3, 1, 0, 1, 4, 3, 2, 2, 3]
    assert order(5, 8, 12) != order(5, 7, 12)


def test_every_order_of_a_pass_is_about_as_likely():
    drawn = [tuple(order(3, seed, 3)) for seed in range(1200)]
    assert all(160 < drawn.count(each) < 240 for each in permutations(range(3)))


def test_an_impossible_plan_is_refused():
    with pytest.raises(ValueError, match="cannot plan -1 pairs"):
        detectable(-1)
