"""The plan of a trial, driven as the ledger drives it."""

import random

import pytest

from rsi_core.runs.board import Board, Waiting
from rsi_core.runs.plan import plan
from rsi_core.runs.steps import Arranged, Edited, Errored, MissionUse, Probed
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs, power
from rsi_core.wire.requests import Submission, Trial

ARRANGED = Arranged(seed=7, suite="", tasks={0: "a", 2: "b", 3: "c"}, left_out=["x"], surfaces=("", ""))
ERROR = Errored(code="unavailable", message="down")


def rollout(passed):
    status = "passed" if passed else "failed"
    return Probed(status=status, turns=1, seconds=1, tool_calls=0, tool_errors=0, rework=0)


def drive(outcome, pick=lambda open_steps: open_steps[0], rollouts=40, width=4):
    """Returns the verdict or the end, and all results."""
    results, known = {"arrange": ARRANGED}, {}
    while True:
        board = Board(results)
        try:
            return pairs.play(board, "base", rollouts, width), results
        except Waiting:
            if board.end:
                return board.end, results
        known |= {step.name: step for step in board.steps}
        step = pick([step for name, step in known.items() if name not in results])
        results[step.name] = outcome(step)


@pytest.mark.parametrize("seed", range(20))
def test_the_order_in_which_rollouts_finish_changes_nothing(seed):
    def outcome(step):
        return rollout(
            random.Random(f"{seed} {step.name}").random() < (0.3 if step.surface == "base" else 0.8)
        )

    in_order, shuffled = drive(outcome), drive(outcome, random.Random(seed).choice)
    assert in_order[0] == shuffled[0]
    assert pairs.conclusion(in_order[1], 40) == pairs.conclusion(shuffled[1], 40)


def test_tampering_is_counted_for_each_side_in_the_pairs_that_count():
    def outcome(step):
        touched = {"pair1-base": ["a.sh"], "pair1-candidate": ["b.sh"], "pair2-candidate": ["b.sh"]}
        return rollout(False).model_copy(update={"tampered": touched.get(step.label, [])})

    _, results = drive(outcome, rollouts=6)
    assert pairs.tampering(results, 6) == {"baseline": 1, "candidate": 2, "files": ["b.sh", "a.sh"]}


def test_a_clear_result_stops_early_and_each_pass_takes_every_held_out_task_once():
    verdict, results = drive(lambda step: rollout(step.surface != "base"), rollouts=200)
    assert (verdict, len(results) - 1) == ("better", 2 * power.fewest_pairs())
    tasks = [pair.task for pair in pairs.planned(ARRANGED, 24, results)]
    assert {tuple(sorted(tasks[start : start + 3])) for start in range(0, 12, 3)} == {(0, 2, 3)}


def test_an_errored_pair_is_repeated_whole_and_is_evidence_for_nothing():
    def outcome(step):
        broken = step.label in ("pair1-candidate", "pair2-base", "pair2r1-base", "pair2r2-base")
        return ERROR if broken else rollout(True)

    verdict, results = drive(outcome, rollouts=10)
    assert {"rollout:pair1r1-base", "rollout:pair1r1-candidate"} < results.keys()
    found = pairs.conclusion(results, 10)
    assert (verdict, found.pairs, found.difference) == ("inconclusive", 4, 0)


def test_a_trial_whose_pairs_keep_erroring_fails_and_can_be_resumed():
    end, results = drive(lambda _step: ERROR)
    assert (end.outcome, end.error, len(end.blamed)) == ("failed", ERROR, 6)
    assert set(end.blamed) < results.keys()


@pytest.mark.parametrize("wins", [True, False])
def test_no_verdict_lifts_the_hold_on_a_final_that_failed_the_verifier(wins):
    use = MissionUse(size=0, budget=1, dropped=[])
    edited = Edited(differs=True, notes="", retried=False, fallback=None, mission=use, words=[])
    fixed = {"propose": edited, "compose": edited, "arrange": ARRANGED}
    submission = Submission.model_construct(kind="loop", trial=Trial(max_rollouts=20))
    results = {}
    while not (board := plan(submission, Settings(), results)).end:
        for step in board.steps:
            passed = step.label == "ref0" or (wins and step.surface == "candidate")
            results[step.name] = fixed.get(step.kind, rollout(passed))
    assert "final0 did not" in board.end.hold
    assert ("inconclusive" in board.end.hold) != wins
