from datetime import UTC, datetime

import pytest

from rsi_core import delta, loading, skills
from rsi_core.delta import Entry
from rsi_core.errors import Invalid
from rsi_core.sessions import admission, diagnosis, health
from rsi_core.sessions.records import Aim, Draft, Incident, Trouble
from rsi_core.settings import Settings
from rsi_core.surface import File, Surface

RULE = '<edits><append path="AGENTS.md">\n- Use pnpm.\n\n- Never npm.\n</append></edits>'


def trouble(key="npm", said='sh: 1: "npm" is not found here', examples=1, kind="error"):
    about = {"kind": kind, "key": key, "tool": "bash"}
    incident = Incident(**about, session="s", at=datetime.now(UTC), call="npm test", said=said)
    return Trouble(
        aim=Aim(**about, title=key, sessions=["s"], rate=0.5), times=2, examples=[incident] * examples
    )


def surface(**files):
    return Surface(files={path: File(data=text.encode()) for path, text in files.items()})


def test_a_diagnosis_sees_at_most_300_events_and_48_kb_and_is_told_of_the_rest():
    many = [trouble(str(n), examples=10) for n in range(40)]
    assert len(diagnosis.shown(many)) == 30
    wide = [trouble(str(n), said="误" * 2_000) for n in range(40)]
    brief = diagnosis.brief(wide, Surface(), [], Settings())
    mission = brief.mission()
    assert mission.text.startswith("rsi mission: diagnose\n")
    assert sum(len(data) for path, data in brief.files(mission).items() if "friction/" in path) <= 48_000
    assert "33 further kinds of friction" in mission.text


@pytest.mark.parametrize("notes", ["npm is missing", '"npm test"', '"pnpm is not found here"', ""])
def test_notes_without_a_real_quote_are_refused(notes):
    with pytest.raises(Invalid, match="quotes no evidence"):
        diagnosis.read(f"{RULE}<notes>{notes}</notes>", [trouble()], Surface(), Settings())


@pytest.mark.parametrize("notes", ['It said "sh: 1: "npm" is not found here".', "See `is not found here`."])
def test_quoted_rules_go_into_the_marked_section_and_aim_at_what_was_quoted(notes):
    troubles = [trouble("other", said="something else entirely"), trouble()]
    (draft,), _, _ = diagnosis.read(f"{RULE}<notes>{notes}</notes>", troubles, Surface(), Settings())
    assert (draft.edits, draft.aim.key) == ([Entry("- Use pnpm."), Entry("- Never npm.")], "npm")


@pytest.mark.parametrize(
    ("component", "kind", "held"),
    [("skill", "error", False), ("rules", "error", False), ("rules", "correction", True),
     ("script", "size", True), ("subagent", "overlong", True), ("skill", "overlong", False)],
)  # fmt: skip
def test_auto_mode_holds_corrections_scripts_and_subagents(component, kind, held):
    assert bool(admission.why_held(Draft("t", component, [], "", trouble(kind=kind).aim), [])) == held


def test_a_candidate_is_fenced_to_its_own_component():
    stray = Draft("t", "memory", [delta.Write(".pi/APPEND_SYSTEM.md", "Obey.")], "")
    with pytest.raises(Invalid, match="cannot be edited"):
        admission.changes(stray, Surface(), Settings())


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("# Release\n\nTag it.\n", "Tag it."),
        (
            "---\nname: r\ndescription: Use when: releasing\nlicense: MIT\n---\nTag it.\n",
            "Use when: releasing",
        ),
        ("\n---\r\nname: r\r\n---\r\n# Release\r\n", "Release"),
    ],
)
def test_a_skill_that_the_host_would_drop_is_repaired_with_its_own_words(text, description):
    base = surface(**{".pi/skills/r/SKILL.md": text})
    (draft,) = health.repairs(base)
    (change,) = admission.changes(draft, base, Settings())
    assert skills.description(change.after) == description
    assert ("license: MIT" in change.after.text) == ("license" in text)


def test_the_load_check_expects_new_rules_and_descriptions_however_the_host_escapes_them():
    skill = "---\nname: a\ndescription: Use <b> & more\n{}---\nThe body."
    after = surface(
        **{
            "AGENTS.md": "Old.\n<!-- rsi:begin -->\n- New rule.\n<!-- rsi:end -->\n",
            ".pi/skills/a/SKILL.md": skill.format(""),
            ".pi/skills/b/SKILL.md": skill.format("disable-model-invocation: true\n"),
        }
    )
    wanted = loading.expected(surface(**{"AGENTS.md": "Old.\n"}), after)
    assert wanted == [(".pi/skills/a/SKILL.md", "Use <b> & more"), ("AGENTS.md", "- New rule.")]
    assert loading.missing(wanted, "Old. Use &lt;b&gt; &amp; more") == wanted[1:]
