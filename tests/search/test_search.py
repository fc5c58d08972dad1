"""The search's decisions, on agents whose results the test sets."""

from collections import Counter
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

from benchmarks.evolving import evolve
from benchmarks.habits import SMALL, Simulation, World, wrong
from rsi_core.search import budget
from rsi_core.search.deciding import decide
from rsi_core.search.state import Left, Outcome, Proposal, State


def search(
    passes,
    write=lambda request, tasks: "useless",
    *,
    tasks=8,
    rollouts=200,
    cause=lambda task: f"task {task}",
    cost=lambda lines, task: 1,
    fits=lambda lines: True,
    fingerprints=False,
    usd=None,
    prices=(0, 0),
    seed=1,
    shuffle=False,
    may_save=True,
):
    """Every state, each edit's line, and the dollars left.

    `passes` gives None for a lost rollout. `write` gives a line, "" for an invalid edit, or None for a lost call.
    """
    states, lines, task_of = [State(tasks=tuple(range(tasks)), seed=seed, may_save=may_save)], {}, {}
    while (state := states[-1]).end is None:
        outcomes, proposals = [], []
        for each in state.rollouts:
            own, task_of[each.id] = [lines[edit] for edit in each.edits], each.task
            assert fits(own)
            if (passed := passes(own, each.task)) is not None:
                facts = {"cost": cost(own, each.task), "cause": cause(each.task), "usd": prices[0]}
                outcomes.append(Outcome(rollout=each.id, passed=passed, **facts))
        for each in state.requests:
            line = lines[each.edit] = write(each, [task_of[shown] for shown in each.shown])
            if line is not None:
                facts = {"fingerprint": line if fingerprints else "", "size": len(line), "usd": prices[1]}
                proposals.append(Proposal(edit=each.edit, valid=bool(line), **facts))
        if usd is not None:
            usd -= prices[0] * len(state.rollouts) + prices[1] * len(state.requests)
        if shuffle:
            state = State.model_validate_json(state.model_dump_json())
            outcomes, proposals = outcomes[::-1], proposals[::-1]
        left = Left(rollouts=rollouts - state.spent, usd=usd)
        states.append(
            decide(state, outcomes, proposals, left, lambda edits: fits([lines[at] for at in edits]))
        )
    assert state.spent + state.end.trial_rollouts <= rollouts
    assert "racing" not in fates(state)
    return states, lines, usd


def fates(state):
    return [each.fate for each in state.edits]


def kept(found):
    states, lines, _ = found
    return sorted(lines[each] for each in states[-1].end.kept)


def in_turn(*lines):
    return lambda request, tasks: lines[min(request.edit, len(lines)) - 1]


def needs_rule(lines, task):
    return "rule" in lines


def needs_own(lines, task):
    return f"rule {task % 2}" in lines


def own_rule(request, tasks):
    return f"rule {tasks[0] % 2}"


def test_the_smallest_budget_can_end_in_a_verdict():
    rollouts = budget.fewest_rollouts()
    world = replace(SMALL, training=budget.FEWEST_TASKS, odds=(30, 0), skill=1, rollouts=rollouts)
    assert evolve(Simulation(world, 0), 0).claims


def test_a_small_search_shows_several_tasks_and_ends_once_all_pass():
    found = search(
        needs_rule, in_turn("", None, "useless", "rule"), tasks=4, rollouts=60, cause=lambda task: "one"
    )
    end = found[0][-1]
    assert fates(end) == ["invalid", "invalid", "no_gain", "kept"]
    request = end.edit(4).request
    assert len({each.rollout.task for each in end.seen if each.rollout.id in request.shown}) > 1
    assert request.tried == (3,)
    assert end.end.require == "better"
    assert end.end.trial_rollouts > budget.for_trial(60)


def test_the_cause_that_recurs_most_comes_first_with_passes_to_contrast():
    causes = ["rare", "common", "common", ""]
    for seed in range(4):
        states, _, _ = search(lambda lines, task: task == 3, tasks=4, cause=causes.__getitem__, seed=seed)
        end, first = states[-1], states[-1].edit(1).request
        tasks = {each.rollout.id: each.rollout.task for each in end.seen}
        assert first.cause == "common"
        assert {tasks[each] for each in first.shown} == {1, 2}
        assert [tasks[each] for each in first.contrast] == [3]
        assert "rare" in {each.request.cause for each in end.edits}


def test_tasks_that_failed_only_by_bad_luck_do_not_make_an_edit_win():
    looks = Counter()

    def passes(lines, task):
        looks[task] += 1
        return looks[task] > 2

    end = search(passes, cost=lambda lines, task: None)[0][-1]
    assert set(fates(end)) == {"no_gain"}


def test_losers_cost_two_rollouts_each_and_editor_calls_are_bounded():
    end = search(lambda lines, task: False, rollouts=400)[0][-1]
    assert fates(end) == ["no_gain"] * budget.most_edits(400)
    assert set(Counter(each.rollout.about for each in end.seen if each.rollout.about).values()) == {2}


def test_an_edit_that_breaks_other_tasks_is_dropped():
    def passes(lines, task):
        return "rule" in lines or ("blunt" in lines) == (task == 0)

    found = search(passes, in_turn("blunt", "rule"), rollouts=100)
    assert fates(found[0][-1]) == ["harmful", "kept"]


def test_edits_race_in_parallel_and_only_the_smallest_of_each_kind_stays():
    def write(request, tasks):
        return own_rule(request, tasks) + "!" * (request.edit % 3)

    def passes(lines, task):
        return any(line.startswith(f"rule {task % 2}") for line in lines)

    found = search(passes, write, tasks=24, rollouts=600, cost=lambda lines, task: None)
    states, lines, _ = found
    assert max(len({each.about for each in state.rollouts} - {None}) for state in states) > 2
    assert "pruned" in fates(states[-1])
    winners = [lines[each.id] for each in states[-1].edits if each.fate in ("kept", "pruned")]
    assert len(set(winners)) > 2
    assert kept(found) == [min((each for each in winners if kind in each), key=len) for kind in "01"]


def test_the_same_change_does_not_race_twice_at_once():
    found = search(
        needs_own, own_rule, tasks=24, rollouts=600, fingerprints=True, cost=lambda lines, task: None
    )
    assert kept(found) == ["rule 0", "rule 1"]
    assert set(fates(found[0][-1])) == {"kept", "repeat"}


def test_a_winner_that_conflicts_with_another_is_never_rolled_out_with_it():
    found = search(needs_own, own_rule, tasks=24, rollouts=600, fits=lambda lines: len(lines) < 2)
    assert len(kept(found)) == 1
    assert "conflict" in fates(found[0][-1])


def test_an_edit_that_another_builds_on_is_not_pruned():
    def passes(lines, task):
        return "wider" in lines or ("rule" in lines and task % 2 == 0)

    def write(request, tasks):
        return "wider" if request.base else "rule"

    assert kept(search(passes, write, rollouts=150)) == ["wider"]
    found = search(passes, write, rollouts=150, fits=lambda lines: "wider" not in lines or "rule" in lines)
    assert kept(found) == ["rule", "wider"]


def test_lost_rollouts_are_evidence_for_nothing():
    random = Random(1)

    def passes(lines, task):
        return None if task == 0 or random.random() < 0.15 else "rule" in lines

    assert kept(search(passes, in_turn("useless", "rule"))) == ["rule"]
    end = search(lambda lines, task: None if lines else False)[0][-1]
    assert set(fates(end)) == {"undecided"}
    end = search(lambda lines, task: None)[0][-1]
    assert not end.edits
    assert end.spent == 2 * 8


def test_where_all_pass_it_aims_at_cost_and_giving_up_is_no_saving():
    def cost(lines, task):
        return (1 + task) * (0.1 if "give up" in lines else 0.7 if "brief" in lines else 1)

    write = in_turn("give up", "useless", "brief", "useless")
    found = search(lambda lines, task: "give up" not in lines, write, tasks=4, rollouts=300, cost=cost)
    end = found[0][-1]
    assert fates(end)[:3] == ["harmful", "no_gain", "kept"]
    assert kept(found) == ["brief"]
    assert [each.rollout.task for each in end.seen if each.rollout.id in end.edit(1).request.shown] == [3]
    assert end.end.require == "cheaper"
    assert end.end.trial_rollouts >= 150


def test_it_asks_for_no_saving_that_the_trial_could_not_show_or_the_gate_would_not_take():
    assert not search(lambda lines, task: True, rollouts=90)[0][-1].edits
    assert search(lambda lines, task: True, rollouts=300)[0][-1].edits
    assert not search(lambda lines, task: True, rollouts=300, may_save=False)[0][-1].edits


@pytest.mark.parametrize("prices", [(0.1, 0.1), (0.1, 2), (0, 3)])
def test_dollars_are_kept_for_the_trial(prices):
    states, _, usd = search(lambda lines, task: False, tasks=24, rollouts=600, usd=10, prices=prices)
    end = states[-1]
    assert end.edits
    assert end.end.trial_rollouts >= 20
    assert usd >= end.end.trial_rollouts * prices[0]


def test_decisions_depend_on_the_seed_and_not_on_storage_or_the_order_of_results():
    def states(**more):
        return search(needs_own, own_rule, tasks=12, rollouts=300, **more)[0]

    assert states() == states(shuffle=True)
    assert states()[1].rollouts != states(seed=2)[1].rollouts


def test_it_finds_most_hidden_habits_within_its_budget():
    simulations = [Simulation(World(), seed) for seed in range(6)]
    found = [evolve(each, seed) for seed, each in enumerate(simulations)]
    assert fmean(each.truth(own.lines)[0] for each, own in zip(simulations, found, strict=True)) > 0.3
    assert fmean(wrong(each.lines) for each in found) <= 2
    assert max(each.rollouts for each in simulations) <= 600
