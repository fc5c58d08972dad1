from datetime import UTC, datetime

import pytest

import rsi_hosts
from rsi_core.errors import Invalid
from rsi_core.evidence.sessions import admission, corrections, diagnosis, health, splitting
from rsi_core.evidence.sessions.records import Aim, Draft, Incident, Trouble
from rsi_core.harness import delta, diffs, skills
from rsi_core.harness.delta import Entry
from rsi_core.harness.loading import expectations
from rsi_core.harness.surface import File, Surface
from rsi_core.settings.schema import Settings
from rsi_hosts.pi.layout import LAYOUT as PI

RULE = '<edits><append path="AGENTS.md">\n- Use pnpm.\n\n- Never npm.\n</append></edits>'


def trouble(key="npm", said='sh: 1: "npm" is not found here', examples=1, kind="error"):
    about = {"kind": kind, "key": key, "tool": "bash"}
    incident = Incident(**about, session="s", at=datetime.now(UTC), call="npm test", said=said)
    return Trouble(
        aim=Aim(**about, title=key, sessions=["s"], rate=0.5), times=2, examples=[incident] * examples
    )


def surface(**files):
    return Surface(layout=PI, files={path: File(data=text.encode()) for path, text in files.items()})


def test_a_diagnosis_sees_at_most_300_events_and_48_kb_and_is_told_of_the_rest():
    many = [trouble(str(n), examples=10) for n in range(40)]
    assert len(diagnosis.shown(many)) == 30
    wide = [trouble(str(n), said="误" * 2_000) for n in range(40)]
    brief = diagnosis.brief(wide, Surface(layout=PI), [], Settings())
    mission = brief.mission()
    assert mission.text.startswith("rsi mission: diagnose\n")
    assert sum(len(data) for path, data in brief.files(mission).items() if "friction/" in path) <= 48_000
    assert "33 further kinds of friction" in mission.text


@pytest.mark.parametrize("notes", ["npm is missing", '"npm test"', '"pnpm is not found here"', ""])
def test_notes_without_a_real_quote_are_refused(notes):
    with pytest.raises(Invalid, match="quotes no evidence"):
        diagnosis.read(f"{RULE}<notes>{notes}</notes>", [trouble()], Surface(layout=PI), Settings())


@pytest.mark.parametrize("notes", ['It said "sh: 1: "npm" is not found here".', "See `is not found here`."])
def test_quoted_rules_go_into_the_marked_section_and_aim_at_what_was_quoted(notes):
    troubles = [trouble("other", said="something else entirely"), trouble()]
    (draft,), _, _ = diagnosis.read(f"{RULE}<notes>{notes}</notes>", troubles, Surface(layout=PI), Settings())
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
        admission.changes(stray, Surface(layout=PI), Settings())


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("# Release\n\nTag it.\n", "Tag it."),
        (
            "---\nname: r\ndescription: Use when: releasing\nlicense: MIT\n---\nTag it.\n",
            "Use when: releasing",
        ),
        ("---\ndescription: Use when: you\n  release\nlicense: MIT\n---\nTag it.\n", "Use when: you release"),
        ("---\n# Ours\ndescription: >\n  Ship it.\nhint: [a] [b]\nlicense: MIT\n---\nTag it.\n", "Ship it."),
        ("\n---\r\nname: r\r\n---\r\n# Release\r\n", "Release"),
    ],
)
def test_a_skill_that_the_host_would_drop_is_repaired_with_its_own_words(text, description):
    base = surface(**{".pi/skills/r/SKILL.md": text})
    (draft,) = health.repairs(base, Settings().budgets)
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
    wanted = expectations.expected(rsi_hosts.get("pi").loading, surface(**{"AGENTS.md": "Old.\n"}), after)
    assert wanted == [(".pi/skills/a/SKILL.md", "Use <b> & more"), ("AGENTS.md", "- New rule.")]


def test_a_rule_that_omp_holds_back_for_a_condition_is_not_expected_in_the_first_request():
    rule = "---\ndescription: No any\n{}---\nType it."
    files = {".omp/rules/a.md": rule.format("condition: ': any'\n"), ".omp/rules/b.md": rule.format("")}
    after = surface(**files).model_copy(update={"layout": rsi_hosts.layout_of("omp")})
    assert expectations.expected(
        rsi_hosts.get("omp").loading, Surface(layout=rsi_hosts.layout_of("omp")), after
    ) == [(".omp/rules/b.md", "No any")]


def test_no_repair_is_offered_that_would_leave_a_skill_dropped():
    assert (
        list(
            health.repairs(
                surface(**{".pi/skills/r/SKILL.md": "---\n[ prose\n---\nTag it.\n"}), Settings().budgets
            )
        )
        == []
    )


def diagnosed(edits, *others):
    """The changes of a reply that quotes the error, and why auto mode holds them."""
    base = surface(**{"AGENTS.md": "Be brief.\n", ".pi/prompts/old.md": "Old.\n"})
    reply, troubles = f"<edits>{edits}</edits><notes>`is not found here`</notes>", [trouble(), *others]
    (draft,), _, quoted = diagnosis.read(reply, troubles, base, Settings())
    changes = admission.changes(draft, base, Settings())
    return changes, admission.why_held(draft, [], diagnosis.from_a_correction(changes, troubles, quoted))


@pytest.mark.parametrize(
    ("edits", "why"),
    [
        ('<append path="AGENTS.md">- Use pnpm.</append>', None),
        ('<append path="AGENTS.md">- Do not deploy on a Friday.</append>', "correction"),
        ('<write path="AGENTS.md">Use pnpm.</write>', "marked section"),
        ('<append path="AGENTS.md">Install with:\n```sh\npnpm install\n```</append>', "marked section"),
        ('<delete path=".pi/prompts/old.md"/>', "deletes"),
    ],
)
def test_auto_mode_holds_a_diagnosis_that_repeats_a_correction_unquoted_or_takes_away(edits, why):
    said = "No, never deploy on Fridays."
    held = diagnosed(edits, trouble(corrections.key(said), said, kind="correction"))[1]
    assert why in held if why else held is None


def test_the_marks_of_the_section_are_neither_entries_nor_signs_of_a_change():
    changes, _ = diagnosed(
        '<append path="AGENTS.md"><!-- rsi:begin -->\n- Use pnpm.\n<!-- rsi:end -->\n</append>'
    )
    assert changes[0].after.text == "Be brief.\n\n<!-- rsi:begin -->\n- Use pnpm.\n<!-- rsi:end -->\n"
    assert diffs.signs(changes) == {"AGENTS.md": "- Use pnpm."}


def test_written_edits_stay_as_written_and_an_extension_stays_whole():
    text = "## Build\n\n- one\n  - check\n- two\n  - check\n"
    files = "".join(f'<write path=".pi/extensions/x/{name}.ts">//</write>' for name in ("index", "part"))
    rules, extension = splitting.written(
        f'<edits><append path="AGENTS.md">{text}</append>{files}</edits>', Surface(layout=PI)
    )
    assert (rules.title, admission.changes(rules, Surface(layout=PI), Settings())[0].after.text) == (
        "Build",
        text,
    )
    assert (extension.title, len(extension.edits)) == ("x", 2)


def test_a_skill_stays_with_its_scripts_and_each_hook_is_a_candidate_of_its_own():
    paths = ("skills/x/SKILL.md", "skills/x/scripts/a.sh", "hooks/pre/one.ts", "hooks/pre/two.ts", "RULES.md")
    files = "".join(f'<write path=".omp/{path}">x</write>' for path in paths)
    drafts = splitting.written(f"<edits>{files}</edits>", Surface(layout=rsi_hosts.layout_of("omp")))
    assert {draft.title: len(draft.edits) for draft in drafts} == {"x": 2, "one": 1, "two": 1, "RULES": 1}


def skill_files(*names):
    return {
        f".pi/skills/{name}/SKILL.md": f"---\nname: {name}-it\ndescription: {'Use it with care. ' * 6}\n---\n"
        for name in names
    }


def test_a_skill_is_triggered_by_its_own_name_and_by_any_text_in_every_request():
    rules = {"AGENTS.md": "Run `$verify` first, then `$ship-it`.", ".pi/APPEND_SYSTEM.md": "End with /lint."}
    base = surface(**rules, **skill_files("verify", "ship", "lint", "quiet"))
    assert health.untriggered(base, Settings().budgets) == [".pi/skills/quiet/SKILL.md"]


@pytest.mark.parametrize(("room", "triggers"), [(400, 2), (10, 0)])
def test_only_the_triggers_that_fit_the_budget_are_missed_and_offered(room, triggers):
    settings = Settings()
    base = surface(**{"AGENTS.md": "x" * (settings.budgets.agents_md - room)}, **skill_files(*"abcdef"))
    repairs = list(health.repairs(base, settings.budgets))
    assert len(health.untriggered(base, settings.budgets)) == triggers
    assert sum(len(draft.edits) for draft in repairs) == triggers
    assert all(admission.changes(draft, base, settings) for draft in repairs)
