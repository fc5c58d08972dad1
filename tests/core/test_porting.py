"""One change in the files of any host, and an adoption as such a change."""

import pytest

import rsi_hosts
from rsi_core.errors import Conflict, Refused
from rsi_core.harness import delta, diffs, guards
from rsi_core.harness.delta import Append, Delete, Entry, Replace, Write
from rsi_core.harness.layout import EDITABLE_BY_PEOPLE
from rsi_core.harness.sharing import placing, portable, porting
from rsi_core.harness.surface import File, Surface
from rsi_core.settings.schema import Settings

LAYOUTS = rsi_hosts.layouts()
SKILL = '---\nname: check\ndescription: "Use before you finish."\n---\nRun `{top}/check/scripts/all.sh`.\n'
ADDS_SKILL = [
    Write(".pi/skills/check/SKILL.md", SKILL.format(top=".pi/skills")),
    Write(".pi/skills/check/scripts/all.sh", "#!/bin/sh\nmake check\n"),
    Append("AGENTS.md", "- Be brief."),
]


def surface(host="pi", rules=None, **texts):
    empty = Surface.empty(rsi_hosts.layout_of(host))
    files = {path: File(data=text.encode()) for path, text in texts.items()}
    return empty.model_copy(update={"files": files, "rules": rules or empty.rules})


def with_rules(text):
    return surface(**{"AGENTS.md": text})


def port(edits, onto):
    return porting.port(portable.load(portable.dump(edits, LAYOUTS)), onto, LAYOUTS)


@pytest.mark.parametrize("host", ["pi", "omp", "claude", "codex"])
def test_each_host_gets_the_change_in_its_own_files_and_only_once(host):
    after = port(ADDS_SKILL, before := surface(host))
    top = before.layout.skills
    assert after.files.keys() == {before.rules, f"{top}/check/SKILL.md", f"{top}/check/scripts/all.sh"}
    assert after.files[f"{top}/check/SKILL.md"].text == SKILL.format(top=top)
    assert after.files[before.rules].text.count(f"{top}/check/SKILL.md") == 1
    guards.validate(before, after, Settings(), "", EDITABLE_BY_PEOPLE)
    assert port(ADDS_SKILL, after) == after


def test_a_skill_goes_where_the_other_hosts_read_it_too():
    shared = placing.shared_with(surface("pi"), [surface("codex")])
    assert ".agents/skills/check/SKILL.md" in port(ADDS_SKILL, shared).files


def test_a_replacement_finds_its_text_among_the_imports():
    before = surface("claude", **{"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Run the tests.\n"})
    [change] = before.changes_to(port([Replace("CLAUDE.md", "the tests", "make check")], before))
    assert (change.path, change.after.text) == ("AGENTS.md", "Run make check.\n")


@pytest.mark.parametrize(
    ("edit", "lacks", "has"),
    [
        (Append("AGENTS.md", "- Be brief."), "- Be brief. Or not.\n", "# A\r\n- Be brief.  \r\nMore.\r\n"),
        (Replace("AGENTS.md", "Test.", "Test. Then lint."), "Test.\n", "Test. Then lint.\n"),
        (Replace("AGENTS.md", "Test twice", "Test"), "Test twice\n", "Test\n"),
        (Replace("AGENTS.md", "Hurry.\n", ""), "A\nHurry.\n", "A\n"),
    ],
)
def test_only_what_is_lacking_is_made(edit, lacks, has):
    assert port([edit], with_rules(has)) == with_rules(has)
    after = port([edit], with_rules(lacks))
    assert with_rules(lacks) != after == port([edit], after)


def test_a_projects_own_file_is_overwritten_only_after_a_delete():
    own = surface("claude", **{".claude/commands/ship.md": "Ours.\n"})
    write = Write(".pi/prompts/ship.md", "Theirs.")
    with pytest.raises(Conflict, match=r"its own \.claude/commands/ship\.md"):
        port([write], own)
    assert port([Delete(write.path), write], own).files[".claude/commands/ship.md"].text == "Theirs.\n"
    with pytest.raises(Refused, match="codex, has no place"):
        port([write], surface("codex"))


@pytest.mark.parametrize(
    "edits",
    [
        ADDS_SKILL,
        [Entry("- Be brief."), Replace("AGENTS.md", "Test.", "Check.")],
        [Replace("AGENTS.md", "Test.\n", "")],
        [Append(".pi/prompts/ship.md", "Rest.")],
        [Replace(".pi/prompts/ship.md", "Tag.\nWait.", "Tag.\nSign.\nWait.\nPush.")],
        [Replace(".pi/prompts/ship.md", "Tag.\nWait.\n", "Tag.\n")],
        [Delete(".pi/prompts/ship.md")],
    ],
)
def test_an_adoption_does_elsewhere_what_its_edits_would(edits):
    prompt = "Wait.\nTag.\nWait.\n"
    source = surface(**{"AGENTS.md": "# Shop\nTest.\nEnd.\n", ".pi/prompts/ship.md": prompt})
    other = surface("claude", **{"CLAUDE.md": "# Till\nTest.\n", ".claude/commands/ship.md": prompt})
    derived = portable.of_changes(source.changes_to(delta.apply(source, edits)), LAYOUTS)
    assert other != port(derived, other) == port(edits, other)


def test_diffs_are_equal_whatever_lines_surround_them():
    def key(rules, text):
        before = with_rules(rules)
        return diffs.without_context(
            diffs.unified(before.changes_to(port([Append("AGENTS.md", text)], before)))
        )

    assert key("# A\n", "- Be brief.") == key("# B\nMore.\n", "- Be brief.") != key("# A\n", "- Be calm.")
