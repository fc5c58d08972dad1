"""The steps that each kind of run asks for, their order, and how the run ends."""

import random

import pytest

from rsi_core.errors import BudgetError
from rsi_core.evolution.records import Decided, Divided, Evolved
from rsi_core.harness.parts import Part
from rsi_core.planting import records as planting
from rsi_core.pruning.records import Lean, PartRecord, Split
from rsi_core.pruning.rounds import Measured, Weighed
from rsi_core.pruning.screening import Draw
from rsi_core.runs.amending import Amended, AmendStep
from rsi_core.runs.kinds.draft import Drafted
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.registry import RUN_KINDS, STEP_KINDS, read_submission
from rsi_core.runs.results import Results
from rsi_core.runs.steps import (
    Checked,
    Chosen,
    Diagnosed,
    Errored,
    Rated,
    Rewritten,
    Suggested,
    Suggestion,
    TriedOut,
    Vetted,
)
from rsi_core.search.state import End, Rollout
from rsi_core.settings.schema import Settings
from rsi_worker.steps import BY_KIND
from tests.support.plans import (
    ARRANGED,
    ERROR,
    IDENTIFIED,
    PINNED,
    SHA,
    USE,
    body,
    drive,
    edited,
    probed,
    submission,
)

REMOTE = {"type": "remote", "url": "https://example.com/shop.git", "ref": None}
TRIAL = {"suite": SHA, "trial": {"max_rollouts": 2}}
# What each kind needs besides the common fields.
OWN = {
    "reflect": {"reflection": {"findings": SHA}},
    "trial": {"suite": SHA, "trial": {"max_rollouts": 2, "surface": SHA}},
    "suite": {"suite": SHA, "vetting": {"tasks": 2, "repeats": 1, "rewrite": True}},
    "make": {"suite": SHA, "making": {"count": 2, "offer": SHA, "seed": 0}},
    "prune": {"suite": SHA, "pruning": {"max_rollouts": 4}},
    "evolve": {"suite": SHA},
    "score": {"suite": SHA, "scoring": {"tasks": 2, "repeats": 1}},
    "apply": {"change": {"edits": SHA, "title": "Be brief."}},
    "tryout": {"tryout": {}},
    "lint": {"findings": SHA},
    "draft": {"drafting": {"batch": 1, "error": "bash: no such program: tox"}},
    "forecast": {"intent": "loop", "forecast": {}},
}
PAIR = ["rollout:pair1-base", "rollout:pair1-candidate"]
LOOP = [
    ["snapshot"],
    ["probe:ref0"],
    ["propose:inv0", "propose:dom0"],
    ["probe:inv0", "probe:dom0"],
    ["compose:final0"],
    ["probe:final0"],
]
SHAPES = {
    "loop": (LOOP, "pending"),
    "probe": (LOOP[:2], "probed"),
    "lint": ([["lint"]], "probed"),
    "draft": ([["draft"]], "probed"),
    "reflect": ([["suggest"], ["diagnose"]], "pending"),
    "apply": ([["snapshot"]], "unchanged"),
    "trial": ([["snapshot"], ["arrange"], PAIR], "probed"),
    "suite": ([["vet:task0", "vet:task1"], ["rewrite:task0", "rewrite:task1"]], "probed"),
    "make": ([["baseline"], ["pick:round1"], ["plant:faults0", "plant:faults1"]], "probed"),
    "prune": (
        [
            ["snapshot"],
            ["split"],
            ["weigh:round1"],
            ["screen:round1-rollout1", "screen:round1-rollout2"],
            ["weigh:round2"],
            ["lean:lean"],
            ["arrange"],
            PAIR,
        ],
        "pending",
    ),
    "evolve": (
        [
            ["snapshot"],
            ["divide"],
            ["decide:round1"],
            ["amend:edit1", "train:round1-rollout1"],
            ["decide:round2"],
            ["join:evolved"],
            ["arrange"],
            PAIR,
        ],
        "pending",
    ),
    "score": ([["snapshot"], ["identify"], ["score:rollout1", "score:rollout2"]], "probed"),
    "check": ([["check"]], "probed"),
    "tryout": ([["tryout"]], "probed"),
    "access": ([["snapshot"]], "probed"),
    "forecast": ([["forecast"]], "probed"),
    "imported": ([], "unchanged"),
}


def suggested(*labels, open_friction=True):
    drafts = [Suggestion(label=label, title="", component="rules", notes="") for label in labels]
    counts = dict.fromkeys(("sessions", "tool_results", "tool_errors", "always_on"), 1)
    return Suggested(suggestions=drafts, open_friction=open_friction, **counts)


def chosen(label):
    return Chosen(label=label, seed=0, ids={}, retried=False, mission=USE)


RULE = Part("rule", "AGENTS.md", (1,), "Be brief.", 3)
USUAL = {
    "forecast": Rated(rates={}, slots=1),
    "snapshot": PINNED,
    "probe": probed(True),
    "propose": edited(),
    "compose": edited(),
    "select": chosen("final1"),
    "suggest": suggested("rule0"),
    "diagnose": Diagnosed(suggestions=[], lessons=[], retried=False, fallback=None, mission=USE),
    "vet": Vetted(status="sound", detail=""),
    "rewrite": Rewritten(prompt=None),
    "baseline": planting.Baseline(seconds=1, tests=9),
    "pick": planting.Picked(faults=["a", "b"]),
    "plant": planting.TriedFaults(faults=[planting.TriedFault(id="a", status="sound", detail="")]),
    "arrange": ARRANGED,
    "rollout": probed(True),
    "split": Split(parts=[PartRecord(part=RULE)], tasks=1, rollouts=2, seed=0),
    "weigh:round1": Weighed(draws=[Draw(task=0, left_out=()), Draw(task=0, left_out=(0,))]),
    "weigh": Weighed(measured=Measured(effects=[], spent=2)),
    "screen": probed(True),
    "lean": Lean(parts=[PartRecord(part=RULE, decision="cut")]),
    "divide": Divided(suite="", training={1: "x"}, held_out={0: "a"}, seed=0),
    "decide:round1": Decided(
        rollouts=[Rollout(id=0, edits=(), task=1)],
        editors=[AmendStep(kind="amend", label="edit1", shown=[], training=[1])],
    ),
    "decide": Decided(end=End(kept=(1,), require="better", trial_rollouts=2)),
    "train": probed(False),
    "amend": Amended(retried=False, mission=USE),
    "join": Evolved(edits=1, differs=True),
    "identify": IDENTIFIED,
    "score": probed(True),
    "check": Checked(checks=[]),
    "lint": Linted(findings=[]),
    "draft": Drafted.model_construct(),
    "tryout": TriedOut(view={"ending": "passed", "detail": ""}),
}


def asked(kind, **fields):
    return submission(kind, **OWN.get(kind, {}) | fields)


def play(run, unusual=None, pick=None, **settings):
    """`unusual` has results by a step's name or kind."""
    results = USUAL | (unusual or {})
    return drive(run, lambda step: results.get(step.name) or results[step.kind], pick, **settings)


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_each_kind_asks_for_its_steps_in_order_and_only_on_the_queues_that_it_names(kind):
    played = play(run := asked(kind))

    assert (played.waves, played.end.outcome) == SHAPES[kind]
    assert {STEP_KINDS[step.kind].queue for step in played.results.steps.values()} <= {*run.queues, None}


def test_every_kind_of_step_has_a_body():
    assert BY_KIND.keys() == STEP_KINDS.keys()


@pytest.mark.parametrize("kind", ["loop", "probe", "reflect", "trial", "prune", "suite", "score", "draft"])
@pytest.mark.parametrize("settings", [{}, {"k": 3}, {"k": 3, "mode": "sequential"}])
def test_the_stages_of_a_forecast_count_the_steps_that_call_a_model(kind, settings):
    steps = play(run := asked(kind), **settings).results.steps.values()

    works = [work for step in steps if (work := STEP_KINDS[step.kind].work)]
    stages = run.stages(Settings(**settings))
    assert sorted(works) == sorted(stage.work for stage in stages for _ in range(stage.steps))


@pytest.mark.parametrize("k", [1, 2, 4, 8])
@pytest.mark.parametrize("mode", ["parallel", "sequential"])
def test_a_loop_has_4k_probes_and_3k_proposals_in_whatever_order_they_finish(k, mode):
    played = play(asked("loop"), pick=random.Random(k).choice, k=k, mode=mode)

    results = played.results
    probes = {step.label: (step.role, step.lever) for step in results.steps.values() if step.kind == "probe"}
    places = {"ref": ("reference", None), "inv": ("proposal", "inv"), "dom": ("proposal", "dom")}
    places["final"] = ("final", None)
    assert probes == {f"{stem}{i}": place for stem, place in places.items() for i in range(k)}
    counts = len(probes), len(results.of("propose")) + len(results.of("compose"))
    assert counts == (4 * k, 3 * k) == asked("loop").expected_counts(Settings(k=k))
    assert ("select" in results) == (k > 1)
    assert (played.end.outcome, played.end.selected) == ("pending", "final1" if k > 1 else "final0")


def test_parallel_rounds_all_start_from_today_and_each_composer_sees_every_proposal():
    steps = play(asked("loop"), k=2).results.steps

    assert {step.surface for step in steps.values() if step.kind in ("propose", "compose")} == {"base"}
    assert steps["propose:dom1"].probes == ["ref0", "ref1"]
    assert steps["compose:final1"].proposals == ["inv0", "dom0", "inv1", "dom1"]
    assert steps["select"].probes == ["ref0", "final0", "final1"]


def test_each_sequential_round_starts_from_the_final_before_it():
    steps = play(asked("loop"), k=3, mode="sequential").results.steps

    for kind, stem in (("propose", "inv"), ("compose", "final")):
        assert [steps[f"{kind}:{stem}{i}"].surface for i in range(3)] == ["base", "final0", "final1"]
    assert steps["propose:inv2"].probes == ["final1", "ref0", "ref1", "ref2"]
    assert steps["compose:final2"].proposals == ["inv2", "dom2"]


@pytest.mark.parametrize(
    ("unusual", "outcome", "selected"),
    [
        ({"select": chosen(None)}, "pending", "final0"),
        ({"select": ERROR}, "pending", "final0"),
        ({"select": chosen("ref0")}, "unchanged", "base"),
        ({"compose:final1": edited(differs=False)}, "unchanged", "final1"),
        ({"probe:final0": ERROR, "select": ERROR}, "pending", "final1"),
        ({"probe:ref0": ERROR, "propose:inv0": ERROR}, "pending", "final1"),
    ],
)
def test_what_a_loop_selects(unusual, outcome, selected):
    end = play(asked("loop"), unusual, k=2).end
    assert (end.outcome, end.selected) == (outcome, selected)


@pytest.mark.parametrize(
    ("unusual", "blamed"),
    [
        ({"snapshot": ERROR}, ["snapshot"]),
        ({"probe": ERROR}, ["probe:ref0"]),
        ({"propose": ERROR}, ["propose:inv0", "propose:dom0"]),
        ({"propose:dom0": Errored(code=BudgetError.code, message="too long")}, ["propose:dom0"]),
    ],
)
def test_a_loop_fails_at_a_stage_that_has_no_result_and_plans_nothing_after_it(unusual, blamed):
    played = play(asked("loop"), unusual)
    assert (played.end.outcome, list(played.end.blamed)) == ("failed", blamed)
    assert blamed[0] in played.waves[-1]


def test_a_loop_tries_only_a_candidate_that_changes_something():
    tried, unchanged = play(asked("loop", **TRIAL)), play(asked("loop", **TRIAL), {"compose": edited(False)})

    assert (tried.waves, unchanged.waves) == ([*LOOP, ["arrange"], PAIR], LOOP)
    assert tried.results.steps["arrange"].surface == "final0"
    assert tried.end.hold == "its trial's verdict is inconclusive"


def test_a_forecast_comes_first_or_just_after_the_fetch_of_a_remote():
    local, remote = (play(asked("probe", forecast={}, **fields)) for fields in ({}, {"source": REMOTE}))
    assert local.waves == [["forecast"], ["snapshot"], ["probe:ref0"]]
    assert remote.waves == [["snapshot"], ["forecast"], ["probe:ref0"]]


@pytest.mark.parametrize(
    ("kind", "outcome"), [("loop", "failed"), ("reflect", "pending"), ("suite", "probed")]
)
def test_only_a_kind_that_needs_a_model_fails_with_its_forecast(kind, outcome):
    assert play(asked(kind, forecast={}), {"forecast": ERROR}).end.outcome == outcome


@pytest.mark.parametrize(
    ("drafts", "diagnose", "steps", "end"),
    [
        (suggested("rule0"), False, ["suggest"], ("pending", "rule0")),
        (suggested("rule0", "skill0"), True, ["suggest", "diagnose"], ("pending", None)),
        (suggested(open_friction=False), True, ["suggest"], ("unchanged", None)),
    ],
)
def test_a_reflection_diagnoses_only_open_friction_and_selects_only_a_lone_candidate(
    drafts, diagnose, steps, end
):
    played = play(asked("reflect", reflection={"findings": SHA, "diagnose": diagnose}), {"suggest": drafts})
    assert (list(played.results), (played.end.outcome, played.end.selected)) == (steps, end)


def test_a_reflection_that_is_cut_short_keeps_its_drafts():
    results = play(run := asked("reflect"), {"diagnose": ERROR}).results
    assert (run.salvage(results)[0].selected, run.salvage(Results())) == ("rule0", None)


def test_only_a_sound_task_gets_a_new_prompt():
    waves = play(asked("suite"), {"vet:task0": Vetted(status="flaky", detail="")}).waves
    assert waves[1:] == [["rewrite:task1"]]


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_a_request_of_the_first_release_has_the_fields_of_all_kinds(kind):
    released = dict.fromkeys(("intent", "reflection", "suite", "trial", "vetting")) | {"call_model": False}
    run = read_submission(released | body(kind, **OWN.get(kind, {})))
    assert read_submission(run.model_dump()) == run == asked(kind)


@pytest.mark.parametrize(
    ("request_body", "problem"),
    [
        (body("probe") | {"kind": "ramble"}, "`kind` must be one of loop, probe"),
        (["probe"], "`kind` must be one of"),
        (body("access", intent="ramble"), "`intent` must be one of loop, probe"),
        (body("probe", **TRIAL), "`suite` does not fit a probe run"),
        (body("reflect"), "reflection\\s+Field required"),
        (body("loop", suite=SHA), "go together"),
        (body("loop", **OWN["trial"]), "names no surface or run"),
        (body("trial", **TRIAL), "either a surface or a run"),
        (body("trial", **OWN["trial"], against_model="a/b"), "or else `against_model`"),
        (body("loop", **TRIAL, against_model="a/b"), "`against_model` does not fit a loop run"),
        (body("prune", **OWN["prune"], source=REMOTE), "without a snapshot"),
        (body("trial", suite=SHA, trial={"max_rollouts": 2, "ref": "next"}), "needs a remote"),
        (body("loop", source=body("prune")["source"]), "with a snapshot"),
    ],
)
def test_a_request_that_does_not_fit_its_kind_is_refused(request_body, problem):
    with pytest.raises(ValueError, match=problem):
        read_submission(request_body)


def test_making_gives_up_at_its_limit_of_tries_or_when_no_fault_is_left():
    unnoticed = planting.TriedFaults(faults=[planting.TriedFault(id="a", status="passing", detail="")])

    played = play(run := asked("make"), {"plant": unnoticed})
    assert (len(played.results.of("plant")), played.end.outcome) == (run.making.max_tries, "probed")
    played = play(run, {"plant": unnoticed, "pick:round2": planting.Picked(faults=[])})
    assert (played.waves[-1], played.end.outcome) == (["pick:round2"], "probed")
