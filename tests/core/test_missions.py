import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import BudgetError, Invalid
from rsi_core.evidence.digest import Digest, Verification, digest
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_K, MAX_REFUSAL_CHARS, MAX_TASK_CHARS
from rsi_core.missions import assembly, proposals
from rsi_core.missions.assembly import Candidate, Editing
from rsi_core.missions.evidence import Evidence
from rsi_core.runs.steps import Verdict
from rsi_core.settings.schema import Budgets, Settings
from rsi_core.trajectory import Trajectory
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.trajectories import actions

SECTIONS = ("verifier", "tools", "steps", "errors", "last message", "changed files", "rework", "skills")


def sizes(largest):
    return st.sampled_from([1, 40, largest // 20, largest // 3, largest])


def text(name, size):
    return f"<{name}>{'x' * size}</{name}>"


def evidence(label, size):
    sections = {name: text(f"{label} {name}", size) for name in SECTIONS}
    summary = Digest(facts="model, 3 s", sections=sections, answer=text(f"{label} answer", size))
    return Evidence(label, summary, work=text(f"{label} work", size))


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
    base, task, chosen = (
        Surface(layout=PI, files=files),
        text("task", draw(sizes(MAX_TASK_CHARS))),
        Settings(k=k),
    )

    def probe(label):
        return evidence(label, draw(sizes(2_500)))

    def candidate(label):
        added = {".pi/prompts/new.md": File(data=text(f"{label} edit", draw(sizes(9_000))).encode())}
        return Candidate(
            probe(label), Surface(layout=PI, files=files | added), text(f"{label} notes", draw(sizes(600)))
        )

    editing = Editing(task, base, base, [probe(f"ref{i}") for i in range(k)], chosen)
    lessons = [lesson("cue", text(f"lesson {i}", draw(sizes(1_000)))) for i in range(5)]
    return [
        assembly.propose(editing, draw(st.sampled_from(["INV", "DOM"])), lessons),
        assembly.compose(editing, [candidate(f"{lever}{i}") for i in range(k) for lever in ("inv", "dom")]),
        assembly.select(task, [probe(f"c{i}") for i in range(k + 1)], chosen),
        assembly.reflect(task, base, editing.probes[0], candidate("final0"), chosen),
    ]


@pytest.mark.parametrize("k", range(1, MAX_K + 1))
@settings(derandomize=True, database=None, deadline=None, max_examples=12)
@given(data=st.data())
def test_with_default_budgets_every_mission_and_its_retry_fit_and_hold_only_whole_parts(k, data):
    reply = "y" * data.draw(st.sampled_from([0, 300, 50_000]))
    for brief in data.draw(briefs(k)):
        for refusal in (None, "r" * MAX_REFUSAL_CHARS):
            mission = brief.mission(refusal)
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
    assembly.check_budgets(Settings(), PI)
    with pytest.raises(BudgetError, match=r"budgets\.propose"):
        assembly.check_budgets(Settings(budgets=Budgets(digest=14_000)), PI)


def test_the_judge_is_not_told_which_skills_an_attempt_loaded():
    brief = assembly.select("task", [evidence("c0", 5), evidence("c1", 5)], Settings())
    mission = brief.mission()
    everything = mission.text + b"".join(brief.files(mission).values()).decode()
    assert "c1 verifier" in everything
    assert "c1 skills" not in everything
    assert "c1 steps" not in everything


def probed(*calls, verifier=""):
    transcript = Trajectory(actions(*calls))
    verification = Verification(verdict=Verdict(command="make check", exit_code=1, output=verifier))
    summary = digest(
        transcript,
        model="m",
        seconds=1,
        ended=None,
        verification=verification,
        untouched=None,
        changed=[],
        budget=6000,
    )
    return Evidence("ref0", summary, transcript, verifier=verifier)


def proposing(files, probe, **chosen):
    surface = Surface(layout=PI, files={path: File(data=content.encode()) for path, content in files.items()})
    brief = assembly.propose(
        Editing("Add a coupon.", surface, surface, [probe], Settings(**chosen)), "INV", []
    )
    return brief, brief.mission()


@pytest.mark.parametrize("heading", ["## Topic {}\n", ""])
def test_of_long_rules_a_mission_shows_what_bears_on_the_failure_and_names_the_rest(heading):
    topics = [
        heading.format(number) + f"- Keep widget{number} tidy and small.\n" * 25 for number in range(42)
    ]
    topics[37] += "- Regenerate fixtures with `make golden`.\n"
    skills = {
        f".pi/skills/s{n}/SKILL.md": f"---\ndescription: d\n---\n{f'BODY-{n} ' * 200}" for n in range(14)
    }
    read = ("read", {"path": "/rsi/work/.pi/skills/s9/SKILL.md"}, "ok")
    rules = "".join(topics)
    assert len(rules) > 32_000

    brief, mission = proposing({"AGENTS.md": rules} | skills, probed(read, verifier="golden fixtures differ"))

    assert "Regenerate fixtures with `make golden`." in mission.text
    assert set(re.findall(r"BODY-\d+", mission.text)) == {"BODY-9"}
    assert mission.text.count("Keep widget") > 150
    assert re.search(r"^- lines \d+ to \d+.*: `surface/AGENTS.md`$", mission.text, re.M)
    assert brief.files(mission)["surface/AGENTS.md"] == rules.encode()


def test_a_mission_quotes_more_of_an_error_than_the_digest_has_room_for():
    output = "".join(f"frame {number} of the trace\n" for number in range(100))
    probe = probed(("bash", {"command": "make"}, output, True), verifier="short")
    assert "frame 50 " not in probe.digest.render("ref0", 6000)

    text = proposing({}, probe)[1].text

    assert output in text
    assert "the output of the verifier" not in text


def test_the_instructions_come_last_and_offer_files_only_to_an_editor_with_tools():
    brief, mission = proposing({"AGENTS.md": "x\n" * 20_000}, probed())
    assert mission.dropped
    assert mission.text.endswith(brief.closing)
    assert "`project/`" in mission.text
    assert "`project/`" not in proposing({}, probed(), editorTools=[])[1].text


def test_a_reply_that_copies_the_format_is_refused():
    closing = proposing({}, probed())[0].closing
    with pytest.raises(Invalid, match="placeholder"):
        proposals.read(re.search(r"^<notes>.*?^</edits>", closing, re.M | re.S)[0], 600)
