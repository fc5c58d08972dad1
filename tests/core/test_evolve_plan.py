"""The plan of a search, with its decisions given."""

import random

import pytest

from rsi_core.evolution.records import Decided, Divided, Evolved
from rsi_core.runs.amending import Amended, AmendStep
from rsi_core.runs.plan import plan
from rsi_core.runs.steps import Errored
from rsi_core.search import budget
from rsi_core.search.state import End, Rollout
from rsi_core.settings.schema import Settings
from tests.support.plans import ARRANGED, ERROR, PINNED, SHA, USE, drive, probed, submission

NO_GAIN = "no trial has proved a gain on held-out tasks"
USUAL = {
    "snapshot": PINNED,
    "divide": Divided(suite="", training={1: "x"}, held_out={0: "a"}, seed=0),
    "train": probed(False),
    "amend": Amended(retried=False, mission=USE),
    "join": Evolved(edits=1, differs=True),
    "arrange": ARRANGED,
}
# Whether the baseline and the candidate pass, and their tokens.
GAIN, LOSS = ((False, 100), (True, 100)), ((True, 100), (False, 100))
TIE, SAVING = ((True, 100), (True, 100)), ((True, 100), (True, 50))


def evolve(sides=GAIN, aim="better", rounds=1, kept=(1,), unusual=None, fields=None, pick=None, **settings):
    def outcome(step):
        if found := (unusual or {}).get(step.name) or USUAL.get(step.kind):
            return found
        if step.kind == "rollout":
            return probed(*sides[step.side == "candidate"])
        if step.round > rounds:
            return Decided(end=End(kept=kept, require=aim, trial_rollouts=160))
        editor = AmendStep(kind="amend", label=f"edit{step.round}", shown=[], training=[1])
        return Decided(rollouts=[Rollout(id=n, edits=(), task=1) for n in range(5)], editors=[editor])

    return drive(submission("evolve", suite=SHA, **fields or {}), outcome, pick, **settings)


@pytest.mark.parametrize(
    ("sides", "aim", "hold"),
    [
        (GAIN, "better", None),
        (GAIN, "cheaper", None),
        (SAVING, "cheaper", None),
        (SAVING, "better", NO_GAIN),
        (TIE, "cheaper", NO_GAIN),
        (LOSS, "better", "a trial found it worse on held-out tasks"),
    ],
)
def test_only_a_gain_or_a_saving_that_was_the_aim_lifts_the_hold(sides, aim, hold):
    end = evolve(sides, aim).end
    assert (end.outcome, end.selected, end.hold) == ("pending", "evolved", hold)


def test_the_fake_agent_proves_nothing():
    assert "fake agent" in evolve(fields={"fake": "valid"}).end.hold


@pytest.mark.parametrize(
    ("aim", "settings", "team", "required"),
    [
        ("better", {"requireTrial": "no-worse"}, ["no-worse"], "better"),
        ("cheaper", {"requireTrial": "no-worse"}, [], "cheaper"),
        ("better", {"requireTrial": "cheaper"}, [], "cheaper"),
        ("better", {}, ["better", "cheaper"], "cheaper"),
        ("cheaper", {"requireBetter": True}, [], "better"),
        ("cheaper", {}, ["better"], "better"),
    ],
)
def test_the_trial_aims_at_what_the_project_or_the_team_requires(aim, settings, team, required):
    played = evolve(aim=aim, fields={"team_requires": team}, **settings)
    assert played.results.steps["arrange"].trial.require == required


def test_a_trial_that_must_show_a_saving_gets_what_was_set_aside():
    played = evolve(fields={"evolution": {"max_rollouts": 92}}, requireTrial="cheaper")
    aside = played.results.steps["arrange"].trial.max_rollouts - 160
    assert aside + budget.for_trial(92 - aside) == 80


def test_with_no_edit_kept_the_held_out_tasks_are_not_used():
    played = evolve(kept=())
    assert (played.end.outcome, played.waves[-1]) == ("unchanged", ["decide:round2"])


def test_the_plan_reads_and_keeps_no_more_after_many_rounds_than_after_few():
    few, many = (evolve(rounds=rounds, kept=(), pick=random.Random(1).choice) for rounds in (3, 60))

    assert len(many.results.of("train")) == 300
    assert max(many.read) == max(few.read)
    assert many.series == {}


def test_a_resumed_plan_goes_on_in_the_round_where_it_stood():
    results = evolve(rounds=3, kept=()).results
    for name in ("decide:round4", "train:round3-rollout5"):
        del results[name], results.steps[name]

    board = plan(submission("evolve", suite=SHA), Settings(), results)

    assert [step.name for step in board.steps if step.name not in results] == ["train:round3-rollout5"]
    assert sorted(results.keys() - board.tallied) == ["amend:edit3", "decide:round3", "divide", "snapshot"]


@pytest.mark.parametrize(
    ("name", "error", "outcome"),
    [
        ("amend:edit1", ERROR, "failed"),
        ("decide:round2", ERROR, "failed"),
        ("decide:round2", Errored(code="max_usd", message=""), "aborted_budget"),
        ("decide:round1", Errored(code="max_run_minutes", message=""), "aborted_timeout"),
    ],
)
def test_an_error_or_a_low_cap_ends_the_run_where_resuming_takes_it_up(name, error, outcome):
    end = evolve(unusual={name: error}).end
    assert (end.outcome, end.blamed) == (outcome, [name])
