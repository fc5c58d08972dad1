"""A series of rollouts, driven as the ledger drives it, and the pass rate that comes of it."""

import random
from collections import Counter
from math import comb

import pytest

from rsi_core.runs.plan import plan
from rsi_core.runs.results import Results
from rsi_core.settings.schema import Settings
from rsi_core.trials import scoring, series
from rsi_core.trials.scoring import Passes
from tests.support.plans import ERROR, IDENTIFIED, PINNED, SHA, drive, probed, submission

FIXED = {"snapshot": PINNED, "identify": IDENTIFIED}


def scoring_run(repeats, tasks=4):
    return submission("score", suite=SHA, scoring={"tasks": tasks, "repeats": repeats})


def play(outcome, run, pick=None):
    return drive(run, lambda step: FIXED.get(step.kind) or outcome(step), pick, maxParallel=4)


@pytest.mark.parametrize("seed", range(5))
def test_each_rollout_counts_once_in_whatever_order_they_end_and_however_they_error(seed):
    def outcome(step):
        return ERROR if step.index == 5 or step.label in ("rollout2", "rollout9") else probed(True)

    played = play(outcome, run := scoring_run(5), random.Random(seed).choice)

    assert played.end.outcome == "probed"
    assert [step.index for step, _ in series.scored(played.results)] == [*range(5), *range(6, 20)]
    assert Counter(step.task for step, _ in series.scored(played.results)) == {0: 5, 1: 4, 2: 5, 3: 5}
    assert played.series[""].lost == {5: "score:rollout6r2"}
    assert plan(run, Settings(maxParallel=4), played.results).series == played.series


def test_a_slow_rollout_holds_up_no_other_and_a_long_series_reads_no_more_at_a_time():
    short, long = (play(lambda _: probed(True), scoring_run(n), lambda open_: open_[-1]) for n in (3, 100))

    assert list(long.results)[-1] == "score:rollout1"
    assert (len(long.results), max(long.read)) == (402, max(short.read))


@pytest.mark.parametrize(("tasks", "repeats", "most"), [(1, 1, 1), (4, 100, 4)])
def test_too_many_errors_fail_the_run_early_and_resuming_asks_for_those_rollouts(tasks, repeats, most):
    played = play(lambda _: ERROR, run := scoring_run(repeats, tasks))

    assert (played.end.outcome, played.end.error, len(played.end.blamed)) == ("failed", ERROR, most)
    kept = Results((played.results.steps[name], result) for name, result in played.results.items())
    for name in played.end.blamed:
        del kept[name]
    resumed = plan(run, Settings(maxParallel=4), kept)
    assert (resumed.end, [step.name for step in resumed.steps][2:]) == (None, played.end.blamed)


def test_a_run_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="at most 2,000 rollouts"):
        scoring_run(501)


def test_each_task_weighs_the_same_and_one_without_a_result_may_have_any_rate():
    known = [Passes(9, 9), Passes(0, 1)]
    (low, high), wider = scoring.interval(known), scoring.interval([*known, Passes(0, 0), Passes(0, 0)])

    assert scoring.pass_rate([*known, Passes(0, 0)]) == 0.5
    assert wider == pytest.approx((low / 2, high / 2 + 0.5))


@pytest.mark.parametrize("rollouts", [1, 5, 20, 60])
def test_the_interval_holds_every_true_rate_nine_times_in_ten(rollouts):
    ends = [scoring.interval([Passes(passed, rollouts)]) for passed in range(rollouts + 1)]

    for rate in (percent / 100 for percent in range(101)):
        held = [k for k, (low, high) in enumerate(ends) if low <= rate <= high]
        assert sum(comb(rollouts, k) * rate**k * (1 - rate) ** (rollouts - k) for k in held) >= 0.9


def test_the_interval_is_honest_for_repeated_uneven_tasks_and_repeats_narrow_it():
    dice, chances = random.Random(1), [0.02, 0.98, 0.5, 0.7, 1, 0.1, 0.9, 0.6]

    def ends(repeats):
        return scoring.interval(
            [Passes(sum(dice.random() < p for _ in range(repeats)), repeats) for p in chances]
        )

    for repeats, widest in ((1, 0.62), (10, 0.2)):
        found = [ends(repeats) for _ in range(300)]
        assert sum(low <= 0.6 <= high for low, high in found) >= 270
        assert max(high - low for low, high in found) < widest + 0.02
