"""A pruning's rounds, its division of the rollouts, its decisions and the end of its trial."""

import random

import pytest

from rsi_core.errors import UsageError
from rsi_core.harness.parts import Part
from rsi_core.pruning import decisions, rounds, screening, showing, wording
from rsi_core.pruning.budget import DEFAULT_ROLLOUTS, Pruning
from rsi_core.pruning.protection import Protection
from rsi_core.pruning.records import Lean, PartRecord, Split
from rsi_core.pruning.screening import Effect
from rsi_core.runs.board import End
from rsi_core.runs.results import Results
from tests.support.plans import ARRANGED, ERROR, PINNED, SHA, drive, probed, submission

PARTS = [Part("rule", "AGENTS.md", (line,), f"Rule {line}", 10) for line in range(1, 7)]
TASKS = 4


def ties(step):
    return probed(True, 100)


def prune(screen, rollout=ties, max_rollouts=140, margin=0.5, run=None, pick=None, **settings):
    """The product's own rounds and decisions, for an agent that `screen` and `rollout` play."""
    asked, results = Pruning(max_rollouts=max_rollouts, margin=margin), Results()
    records = [PartRecord(part=part) for part in PARTS]

    def lean(_step):
        effects = dict(zip(PARTS, rounds.measured(results).effects, strict=False))
        return Lean(parts=[decisions.after(each, effects, None) for each in records])

    bodies = {
        "snapshot": lambda _: PINNED,
        "split": lambda _: Split(parts=records, tasks=TASKS, rollouts=asked.screening(len(PARTS)), seed=1),
        "weigh": lambda step: rounds.weigh(step, results),
        "screen": screen,
        "lean": lean,
        "arrange": lambda _: ARRANGED,
        "rollout": rollout,
    }

    def outcome(step):
        results.add(step, result := bodies[step.kind](step))
        return result

    return drive(run or submission("prune", suite=SHA, pruning=asked.model_dump()), outcome, pick, **settings)


def needs(*parts):
    return lambda step: probed(not set(parts) & set(step.draw.left_out), 100)


def lean_passes(chance):
    dice = random.Random(0)
    return lambda step: probed(step.side == "baseline" or dice.random() < chance, 100)


def lean_costs(tokens):
    return lambda step: probed(True, tokens if step.side == "candidate" else 100)


@pytest.mark.parametrize("pick", [None, random.Random(0).choice])
def test_the_needed_part_stays_and_the_trial_gets_the_rest_of_the_rollouts(pick):
    played = prune(needs(1), pick=pick)

    view = showing.view(played.results)
    assert [part["decision"] for part in view["parts"]] == ["cut", "kept", "cut", "cut", "cut", "cut"]
    assert (view["rollouts"], played.results.steps["arrange"].trial.max_rollouts) == (80, 60)
    assert len(played.results.of("weigh")) == len(screening.round_sizes(80)) + 1
    assert played.end == End("pending", "lean")
    assert "lacks 5 of 6 parts: about 50 of the 60 tokens" in wording.summary(view)


def test_a_suite_that_the_whole_harness_fails_cuts_nothing_and_ends_early():
    played = prune(lambda _: probed(False), max_rollouts=700)

    view = showing.view(played.results)
    assert (played.end, "arrange" in played.results) == (End("unchanged"), False)
    assert {(part["decision"], part["effect"]) for part in view["parts"]} == {("not_tested", None)}
    assert (view["blind"], view["whole_rollouts"]) == (True, 20)
    assert view["rollouts"] <= screening.round_sizes(400)[0] + 20
    assert "this suite shows nothing" in wording.summary(view)


def test_a_harness_that_needs_every_part_is_not_taken_for_a_suite_that_shows_nothing():
    played = prune(needs(*range(len(PARTS))), max_rollouts=350)

    view = showing.view(played.results)
    assert (played.end, view["blind"], view["rollouts"]) == (End("unchanged"), False, 200)
    assert {part["decision"] for part in view["parts"]} == {"kept"}


def test_an_errored_rollout_is_repeated_and_is_evidence_for_nothing():
    def screen(step):
        return ERROR if step.series == "round1" and step.index == 0 else needs(1)(step)

    played = prune(screen)

    assert (showing.view(played.results)["rollouts"], played.end.outcome) == (79, "pending")
    assert prune(lambda _: ERROR).end.outcome == "failed"


@pytest.mark.parametrize(
    ("rollout", "margin", "hold"),
    [
        (lean_passes(0), 0.5, "a trial found the lean harness worse"),
        (lean_passes(0.9), 0.1, "no trial with a real agent has shown that the lean harness is no worse"),
        (lean_costs(150), 0.1, "a trial found the lean harness dearer"),
    ],
)
def test_a_lean_harness_that_is_not_shown_no_worse_is_held(rollout, margin, hold):
    assert prune(needs(1), rollout, margin=margin).end == End("pending", "lean", hold)


@pytest.mark.parametrize(
    ("tokens", "max_rollouts", "verdict"),
    [(50, 300, "cheaper"), (50, 200, "cheaper"), (99, 300, "inconclusive"), (50, 100, "inconclusive")],
)
def test_the_trial_goes_on_for_a_cost_verdict_only_while_that_is_within_reach(tokens, max_rollouts, verdict):
    tally = prune(needs(1), lean_costs(tokens), max_rollouts).tallies[""]

    assert (tally.no_worse, tally.costs.verdict) == (True, verdict)
    assert (tally.pairs < 10) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    ("settings", "aim"),
    [({}, "no-worse"), ({"requireTrial": "cheaper"}, "cheaper"), ({"requireBetter": True}, "better")],
)
def test_the_trial_aims_at_what_the_project_requires(settings, aim):
    assert prune(needs(1), **settings).results.steps["arrange"].trial.require == aim


@pytest.mark.parametrize(
    ("team", "own", "aim"),
    [
        (["cheaper"], None, "cheaper"),
        (["better", "no-worse"], "no-worse", "better"),
        (["better"], "cheaper", "cheaper"),
        (["no-worse"], None, None),
        (["better"], None, "better"),
    ],
)
def test_a_teams_rule_raises_a_trials_aim_and_never_lowers_it(team, own, aim):
    run = submission("trial", suite=SHA, trial={"max_rollouts": 2, "surface": SHA}, team_requires=team)
    fixed = {"snapshot": PINNED, "arrange": ARRANGED}

    played = drive(run, lambda step: fixed.get(step.kind) or ties(step), requireTrial=own)

    assert played.results.steps["arrange"].trial.require == aim


def test_the_smallest_budget_that_the_error_names_is_enough():
    assert Pruning(max_rollouts=DEFAULT_ROLLOUTS).screening(30) == 400
    with pytest.raises(UsageError, match=r"Give --max-rollouts \d+ or more") as refused:
        Pruning(max_rollouts=20, margin=0.3).screening(len(PARTS))
    least = int(str(refused.value).partition("--max-rollouts ")[2].split()[0])
    with pytest.raises(UsageError):
        Pruning(max_rollouts=least - 1, margin=0.3).screening(len(PARTS))

    assert prune(needs(1), max_rollouts=least, margin=0.3).end == End("pending", "lean")


def test_a_part_that_the_suite_could_not_notice_is_not_tested_unless_it_was_seen_to_help():
    unseen = Protection(reason="untouched", phrase="no rollout used this skill")

    def decided(**effect):
        return decisions.after(PartRecord(part=PARTS[0]), {PARTS[0]: Effect(**effect)}, unseen)

    idle = decided(effect=0, interval=(-0.1, 0.1), needed=False)
    assert (idle.decision, idle.reason, idle.effect) == ("not_tested", unseen.phrase, None)
    assert decided(effect=0.3, interval=(0.2, 0.4), needed=True).decision == "kept"
