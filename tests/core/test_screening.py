"""Measuring a harness's parts by leaving out random sets. `make bench ARGS=pruning` has the error rates."""

from collections import Counter
from statistics import fmean

import pytest

from rsi_core.pruning import screening
from rsi_core.pruning.screening import Draw, Outcome


def screen(result, parts=6, tasks=8, rollouts=80, seed=1):
    outcomes = []
    for size in screening.round_sizes(rollouts):
        outcomes += [
            Outcome(each, *result(each)) for each in screening.draw(parts, tasks, outcomes, size, seed)
        ]
    return outcomes


def needed(outcomes, parts=6, tasks=8):
    return [part for part, each in enumerate(screening.effects(parts, outcomes)) if each.needed]


def needs_part_two(draw):
    return 2 not in draw.left_out, 1.0


@pytest.mark.parametrize("rollouts", [12, 19, 47, 401])
def test_the_rounds_use_exactly_the_rollouts_given(rollouts):
    assert len(screen(needs_part_two, rollouts=rollouts)) == rollouts


def test_a_round_depends_only_on_the_seed_and_the_outcomes():
    assert screen(needs_part_two) == screen(needs_part_two) != screen(needs_part_two, seed=2)


@pytest.mark.parametrize("seed", range(10))
def test_the_fewest_rollouts_find_a_part_that_decides_every_task(seed):
    assert needed(screen(needs_part_two, rollouts=screening.fewest_rollouts(6), seed=seed)) == [2]


def test_two_parts_that_work_only_together_both_stay():
    assert {1, 4} <= set(needed(screen(lambda draw: (not {1, 4} & set(draw.left_out), 1.0))))


def test_later_rounds_keep_a_clear_part_in_and_go_on_with_the_others():
    last = [each.draw for each in screen(needs_part_two, rollouts=200)[-40:]]
    assert Counter(part for each in last for part in each.left_out) == {2: 4} | dict.fromkeys(
        [0, 1, 3, 4, 5], 16
    )


def test_tasks_that_cannot_tell_get_fewer_rollouts_and_still_count_in_the_effect():
    def two_tasks_need_it(draw):
        return draw.task >= 2 or 2 not in draw.left_out, 1.0

    runs = [screen(two_tasks_need_it, rollouts=200, seed=seed) for seed in range(20)]
    assert fmean(each.draw.task < 2 for outcomes in runs for each in outcomes) > 0.4
    effect = fmean(screening.effects(6, outcomes)[2].effect for outcomes in runs)
    assert effect == pytest.approx(2 / 8, abs=0.05)


def test_a_part_without_which_rollouts_cost_more_stays():
    found = screening.effects(6, screen(lambda draw: (True, (1 + draw.task) * (1 + (3 in draw.left_out)))))
    assert [(part, each.effect) for part, each in enumerate(found) if each.needed and each.saves] == [(3, 0)]


def test_a_part_that_no_finished_rollout_lacked_stays():
    outcomes = [Outcome(Draw(task=0, left_out=(0,) * (each % 2)), True, None) for each in range(12)]
    assert needed(outcomes, parts=2) == [1]
    assert screening.effects(2, outcomes)[1].interval == (-1, 1)
    assert needed([], parts=2) == [0, 1]
