"""The plan of a trial, driven as the ledger drives it."""

import random
from operator import itemgetter

import pytest

from rsi_core.runs.plan import plan
from rsi_core.settings.schema import Settings
from rsi_core.trials import betting, pairs, power
from tests.support.plans import ARRANGED, ERROR, PINNED, SHA, body, drive, edited, probed, submission
from tests.support.two_trials import TwoTrials

FIXED = {"snapshot": PINNED, "arrange": ARRANGED}
FIRST = itemgetter(0)


def trial(rollouts):
    return submission("trial", suite=SHA, trial={"max_rollouts": rollouts, "surface": SHA})


def play(outcome, pick=FIRST, rollouts=40):
    return drive(trial(rollouts), lambda step: FIXED.get(step.kind) or outcome(step), pick, maxParallel=4)


def counted(played, name="arrange"):
    return pairs.counted(played.results.steps[name], played.results)


def conclusion(played):
    asked = played.results.steps["arrange"].trial
    return pairs.standing(counted(played), asked).conclusion(asked.margin)


def by_chance(seed, errors=0.0):
    def outcome(step):
        dice = random.Random(f"{seed} {step.name}")
        passed = dice.random() < (0.3 if step.side == "baseline" else 0.8)
        return ERROR if dice.random() < errors else probed(passed)

    return outcome


@pytest.mark.parametrize("seed", range(20))
def test_the_order_in_which_rollouts_finish_changes_nothing(seed):
    in_order, shuffled = play(by_chance(seed)), play(by_chance(seed), random.Random(seed).choice)
    assert in_order.tallies == shuffled.tallies
    assert conclusion(in_order) == conclusion(shuffled)


@pytest.mark.parametrize("seed", range(20))
def test_a_tally_says_what_all_the_results_say(seed):
    played = play(by_chance(seed, errors=0.3), random.Random(seed).choice)

    afresh = plan(trial(40), Settings(maxParallel=4), played.results)

    assert (afresh.end, afresh.tallies) == (played.end, played.tallies)
    differences = [pair.difference for pair in counted(played) if pair.difference is not None]
    if played.end.outcome != "failed":
        assert played.tallies[""].verdict == (betting.decide(differences) or "inconclusive")


def test_a_long_trial_reads_no_more_results_at_a_time_than_a_short_one():
    short, long = (play(lambda _step: probed(True), rollouts=rollouts) for rollouts in (20, 400))
    assert (len(long.results), max(long.read)) == (402, max(short.read))


def test_tampering_is_counted_for_each_side_in_the_pairs_that_count():
    def outcome(step):
        touched = {(1, "baseline"): ["a.sh"], (1, "candidate"): ["b.sh"], (2, "candidate"): ["b.sh"]}
        return probed(False).model_copy(update={"tampered": touched.get((step.pair, step.side), [])})

    done = counted(play(outcome, rollouts=6))
    assert pairs.tampering(done) == {"baseline": 1, "candidate": 2, "files": ["b.sh", "a.sh"]}


def test_a_clear_result_stops_early_and_each_pass_takes_every_held_out_task_once():
    played = play(lambda step: probed(step.side == "candidate"), rollouts=200)
    assert (played.tallies[""].verdict, len(played.results.of("rollout"))) == (
        "better",
        2 * power.fewest_pairs(),
    )
    tasks = [pair.task for pair in pairs.planned(played.results.steps["arrange"], played.results)]
    assert {tuple(sorted(tasks[start : start + 3])) for start in range(0, 12, 3)} == {(0, 2, 3)}


def test_an_errored_pair_is_repeated_whole_and_is_evidence_for_nothing():
    def outcome(step):
        broken = step.label in ("pair1-candidate", "pair2-base", "pair2r1-base", "pair2r2-base")
        return ERROR if broken else probed(True)

    played = play(outcome, rollouts=10)
    assert {"rollout:pair1r1-base", "rollout:pair1r1-candidate"} < played.results.keys()
    found = conclusion(played)
    assert (played.tallies[""].verdict, found.pairs, found.difference) == ("inconclusive", 4, 0)


def test_a_trial_whose_pairs_keep_erroring_fails_and_can_be_resumed():
    played = play(lambda _step: ERROR)
    assert (played.end.outcome, played.end.error, len(played.end.blamed)) == ("failed", ERROR, 6)
    assert set(played.end.blamed) < played.results.keys()


def test_two_trials_of_one_plan_run_side_by_side_and_each_reaches_its_own_verdict():
    def outcome(step):
        return FIXED.get(step.kind) or probed((step.side == "candidate") == (step.trial == "first"))

    played = drive(TwoTrials(**body("trial", suite=SHA, trial={"max_rollouts": 40, "surface": SHA})), outcome)

    assert played.waves[1] == ["arrange:first", "arrange:second"]
    assert {"rollout:first-pair1-base", "rollout:second-pair1-base"} < set(played.waves[2])
    assert {label: tally.verdict for label, tally in played.tallies.items()} == {
        "first": "better",
        "second": "worse",
    }
    surfaces = {step.surface for step in played.results.steps.values() if step.kind == "rollout"}
    assert (played.end.outcome, surfaces) == ("probed", {"base", "first-candidate", "second-candidate"})


@pytest.mark.parametrize("wins", [True, False])
def test_no_verdict_lifts_the_hold_on_a_final_that_failed_the_verifier(wins):
    def outcome(step):
        fixed = FIXED | {"propose": edited(), "compose": edited()}
        return fixed.get(step.kind) or probed(step.label == "ref0" or (wins and step.surface == "candidate"))

    hold = drive(submission("loop", suite=SHA, trial={"max_rollouts": 20}), outcome).end.hold
    assert "final0 did not" in hold
    assert ("inconclusive" in hold) != wins
