import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core import missions
from rsi_core.digest import Digest
from rsi_core.errors import BudgetError
from rsi_core.limits import MAX_K, MAX_REFUSAL_CHARS, MAX_TASK_CHARS
from rsi_core.missions import Candidate, Editing, Evidence
from rsi_core.settings import Budgets, Settings
from rsi_core.surface import File, Surface

SECTIONS = ("verifier", "tools", "errors", "changed files", "first wrong turn", "rework", "skills")


def sizes(largest):
    return st.sampled_from([1, 40, largest // 20, largest // 3, largest])


def text(name, size):
    return f"<{name}>{'x' * size}</{name}>"


def evidence(label, size):
    sections = {name: text(f"{label} {name}", size) for name in SECTIONS}
    digest = Digest(facts="model, 3 s", sections=sections, answer=text(f"{label} answer", size))
    return Evidence(label, digest, "transcript", text(f"{label} work", size))


def lesson(cue, words="Do it so."):
    return {
        "cue": cue,
        "text": words,
        "evidence": "",
        "confidence": 0.5,
        "standing": "earned",
        "basis": "b",
        "adoption": "1",
        "adopted": "2026-01-02",
    }


@st.composite
def briefs(draw, k):
    files = {"AGENTS.md": File(data=text("rules", draw(sizes(20_000))).encode())}
    for number in range(draw(st.sampled_from([0, 2, 40]))):
        body = text(f"skill {number}", draw(sizes(300_000 if number == 0 else 3_000)))
        files[f".pi/skills/s{number}/SKILL.md"] = File(data=body.encode())
    base, task, chosen = Surface(files=files), text("task", draw(sizes(MAX_TASK_CHARS))), Settings(k=k)

    def probe(label):
        return evidence(label, draw(sizes(2_500)))

    def candidate(label):
        added = {".pi/prompts/new.md": File(data=text(f"{label} edit", draw(sizes(9_000))).encode())}
        return Candidate(probe(label), Surface(files=files | added), text(f"{label} notes", draw(sizes(600))))

    editing = Editing(task, base, base, [probe(f"ref{i}") for i in range(k)], chosen)
    lessons = [lesson("cue", text(f"lesson {i}", draw(sizes(1_000)))) for i in range(5)]
    return [
        missions.propose(editing, draw(st.sampled_from(["INV", "DOM"])), lessons),
        missions.compose(editing, [candidate(f"{lever}{i}") for i in range(k) for lever in ("inv", "dom")]),
        missions.select(task, [probe(f"c{i}") for i in range(k + 1)], chosen),
        missions.reflect(task, base, editing.probes[0], candidate("final0"), chosen),
    ]


@pytest.mark.parametrize("k", range(1, MAX_K + 1))
@settings(derandomize=True, database=None, deadline=None, max_examples=12)
@given(data=st.data())
def test_with_default_budgets_every_mission_and_its_retry_fit_and_hold_only_whole_parts(k, data):
    reply = "y" * data.draw(st.sampled_from([0, 300, 50_000]))
    for brief in data.draw(briefs(k)):
        for refusal in (None, "r" * MAX_REFUSAL_CHARS):
            mission = brief.mission(refusal, reply)
            assert len(mission.text) <= getattr(Budgets(), brief.setting)
            assert mission.text.startswith(f"rsi mission: {brief.setting}")
            assert not refusal or refusal in mission.text
            assert {part.path for part in mission.dropped} <= brief.files(mission, reply).keys()
            rest = mission.text
            for part in brief.parts:
                if part not in mission.dropped:
                    assert part.text in rest
                    rest = rest.replace(part.text, "", 1)
            assert ">x" not in rest


def test_a_budget_that_an_editor_could_meet_later_is_refused_before_the_run():
    missions.check_budgets(Settings())
    with pytest.raises(BudgetError, match=r"budgets\.propose"):
        missions.check_budgets(Settings(budgets=Budgets(digest=14_000)))


def test_the_judge_is_not_told_which_skills_an_attempt_loaded():
    brief = missions.select("task", [evidence("c0", 5), evidence("c1", 5)], Settings())
    mission = brief.mission()
    everything = mission.text + b"".join(brief.files(mission).values()).decode()
    assert "c1 verifier" in everything
    assert "c1 skills" not in everything
