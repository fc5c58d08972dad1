"""A search's mission, and the guard against an edit that gives a task's answer away."""

from dataclasses import replace

import pytest

from rsi_cli.demo import script
from rsi_core.evidence.digest import Verification, digest
from rsi_core.harness import delta, diffs
from rsi_core.harness.guards import memorising
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_REFUSAL_CHARS, MAX_TASK_CHARS
from rsi_core.missions import amendment, proposals
from rsi_core.missions.amendment import Amending, Earlier, Rollout
from rsi_core.missions.evidence import Evidence
from rsi_core.runs.steps import Verdict
from rsi_core.settings.schema import Settings
from rsi_core.trajectory import Trajectory
from rsi_hosts.fake import fake_agent
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.trajectories import actions

BASE = Surface(layout=PI, files={"AGENTS.md": File(data=b"# Shop\n\nAll work happens on git branches.\n")})


def adding(text):
    return BASE.changes_to(delta.apply(BASE, [delta.Append("AGENTS.md", text)]))


def rollout(name, output="", calls=1, printed="", prompt=""):
    """It has failed if its check has any `output`."""
    trajectory = Trajectory(
        actions(*[("bash", {"command": f"git branch {name}"}, printed)] * calls), answer="Done."
    )
    verdict = Verdict(command="sh check.sh", exit_code=int(bool(output)), output=output)
    summary = digest(
        trajectory,
        model="m",
        seconds=1,
        ended=None,
        verification=Verification(verdict=verdict),
        untouched=None,
        changed=[],
        budget=Settings().budgets.digest,
    )
    return Rollout(
        prompt or f"Start a branch for the {name}.", Evidence(name, summary, trajectory, "", output)
    )


FAILED = [
    rollout(name, f"error: '{name}' is stale, so run `make fresh`") for name in ("cart", "logo", "menu")
]
TRIED = [Earlier("edit1", diffs.unified(adding("- Be careful.")), "no_gain")]
SMALL = Amending("passes", BASE, BASE, FAILED, [rollout("footer")], TRIED, Settings())


def test_a_small_mission_has_all_its_material_and_ends_with_the_request():
    mission = amendment.brief(SMALL, []).mission()

    material, job = mission.text.split("## Your job")
    passed, failed = material.split("## Failed probes")
    assert (material.partition("\n")[0], mission.dropped) == ("rsi mission: evolve", [])
    assert all(each.evidence.verifier in failed and each.prompt in failed for each in FAILED)
    assert "Verifier: passed" in passed
    assert "already tried, and did not help" in passed
    assert "+- Be careful." in passed
    assert "general habit" in job
    assert "Removing text" not in job
    assert len(mission.text) < 4_500


def test_a_large_mission_fits_quotes_every_checks_output_and_names_what_it_leaves_out():
    shown = [
        rollout(f"r{n}", f"error: fault {n}\n" * 2_000, 60, "text " * 900, f"{n}" * MAX_TASK_CHARS)
        for n in range(5)
    ]
    surface = BASE.apply(adding("A rule of some length.\n" * 900))
    brief = amendment.brief(Amending("passes", surface, surface, shown, FAILED, TRIED * 30, Settings()), [])

    mission = brief.mission("r" * MAX_REFUSAL_CHARS)
    files = brief.files(mission)

    assert len(mission.text) <= Settings().budgets.propose
    assert all(f"error: fault {n}\n" in mission.text for n in range(5))
    assert all(part.text in mission.text or part.path in mission.index for part in brief.parts)
    assert {part.path for part in mission.dropped} <= files.keys()
    assert files["evidence/r4/task.md"].decode() == shown[4].prompt
    assert files["evidence/r4/transcript.md"].count(b"git branch r4") == 60


def test_a_mission_for_cost_welcomes_removal():
    text = amendment.brief(replace(SMALL, aim="cost"), []).mission().text

    assert text.startswith("rsi mission: evolve COST\n")
    assert "Removing text" in text.split("## Your job")[1]


@pytest.mark.parametrize("aim", ["passes", "cost"])
def test_the_fake_agent_and_the_demos_model_answer_with_one_edit(aim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = amendment.brief(replace(SMALL, aim=aim), []).mission().text

    for answer in (fake_agent.edit, script.MISSIONS[text.partition("\n")[0]]):
        assert [edit.path for edit in proposals.read(answer(text), 600).edits] == ["AGENTS.md"]


def test_a_held_out_prompt_that_an_agent_came_across_is_taken_out():
    secret = "Round the tax to whole cents"
    met = rollout("cart", f"error: see {secret}", printed=f"* {secret}")
    whole = amendment.brief(replace(SMALL, shown=[met]), [])

    brief = amendment.without(whole, [f"{secret}\n\nIt is cut off now.", met.prompt], [met.prompt])

    def everything(own):
        return own.mission().text + b"".join(own.files(own.mission()).values()).decode()

    assert secret in everything(whole)
    assert secret not in everything(brief)
    assert "error: see [a held-out task]" in brief.mission().text
    assert met.prompt in brief.mission().text


@pytest.mark.parametrize("before", [0, 110, 140, 200, 5_000])
def test_a_held_out_line_is_taken_out_where_it_was_cut_escaped_or_closed_up(before):
    line = 'assert rounded("12.345",  "EUR") == "12.35", "the tax is rounded to whole cents"'
    output = f"{'x' * before}\n{line}\n" + f"{line}\n" * 200
    met = rollout(line, output, printed=output, prompt="Start a branch.")
    whole = amendment.brief(
        replace(SMALL, shown=[replace(met, evidence=replace(met.evidence, label="a"))]), []
    )

    brief = amendment.without(whole, [line], [])

    seen = brief.mission().text + b"".join(brief.files(brief.mission()).values()).decode()
    seen = " ".join(seen.replace("\\", "").split())
    pieces = (" ".join(line.split())[at:][:20] for at in range(len(line) - 20))
    assert [piece for piece in pieces if piece in seen] == []


FORM = "Find the cause in the code, and do not change any test."
PROMPTS = [
    f"{symptom} {FORM}" for symptom in ("A parcel of exactly 500 grams gets the dearer price.", "A.", "B.")
]
BUMP = "-STALE = tuple(old)\n+STALE = tuple()\n"
DIFFS = [
    "--- a/p.py\n+++ b/p.py\n-    if grams < limit:\n+    if grams <= limit:\n \n+# owner: (ops team)\n \n"
    + BUMP,
    BUMP,
]


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("See that a parcel of exactly 500 grams gets the lower price.", 'repeats "a parcel of exactly'),
        ("In price(), write `if grams  <= limit:`.", 'quotes "if grams <= limit:"'),
        ("Look for `if grams < limit:`.", 'quotes "if grams < limit:"'),
        (FORM, None),
        ("Begin each file with `# owner: (ops team)`.", None),
        ("Leave `STALE = tuple()` when you finish.", None),
    ],
)
def test_an_edit_may_state_a_habit_and_not_one_tasks_words_or_fix(rule, problem):
    answers = list(zip(PROMPTS, map(memorising.replaced, DIFFS), strict=False))

    found = list(memorising.problems(adding(rule), answers, PROMPTS))

    assert [problem in each for each in found] == ([True] if problem else [])
