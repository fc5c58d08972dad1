import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rsi_core.errors import Invalid
from rsi_core.harness.delta import Append, Delete, Replace, Write, apply
from rsi_core.harness.surface import File, Surface
from rsi_hosts.pi.layout import LAYOUT as PI

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
RULES = "AGENTS.md"
SKILL = ".pi/skills/test/SKILL.md"
SCRIPT = ".pi/skills/test/scripts/run"
NEW_SKILL = Write(SKILL, "---\nname: test\ndescription: Use before a commit.\n---\nSteps.")
TRIGGER = f"- Skill `test` ({SKILL}): Use before a commit.\n"
BOM = b"\xef\xbb\xbf"


def with_rules(data, name=RULES):
    return Surface(layout=PI, rules=name, files={name: File(data=data)})


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        (b"", Append(RULES, "new"), b"new\n"),
        (BOM, Append(RULES, "new"), BOM + b"new\n"),
        (b"a", Append(RULES, "\n  new\n\n"), b"a\n\n  new\n"),
        (b"a\n", Append(RULES, "new"), b"a\n\nnew\n"),
        (b"a\n\n\n", Append(RULES, "new"), b"a\n\n\nnew\n"),
        (BOM + b"a\r\n", Append(RULES, "b\nc"), BOM + b"a\r\n\r\nb\r\nc\r\n"),
        (b"\xff\r\nb\nc\n", Append(RULES, "新"), b"\xff\r\nb\nc\n\n" + "新\n".encode()),
        (BOM + b"a\r\n", Write(RULES, "b\nc"), BOM + b"b\r\nc\r\n"),
        (b"a\n", Write(RULES, "b\r\n"), b"b\n"),
        (BOM + b"a\r\nb\r\nc\n\xff\n\n", Replace(RULES, "a\nb", "x\ny"), BOM + b"x\r\ny\r\nc\n\xff\n\n"),
        (b"a\r\nb\r\n", Replace(RULES, "\nb", ""), b"a\r\n"),
        (b"a\r\nb", Replace(RULES, "b", "b\nc"), b"a\r\nb\r\nc"),
        (b"a.*b", Replace(RULES, ".*", r"\1"), rb"a\1b"),
    ],
)
def test_untouched_bytes_stay_and_new_text_takes_the_files_line_ends(before, edit, after):
    assert apply(with_rules(before), [edit]).files[RULES].data == after


@pytest.mark.parametrize(
    ("before", "edit", "message"),
    [
        (b"a", Replace(RULES, "b", "c"), '"b" is not in the file'),
        (b"a a", Replace(RULES, "a", "c"), "more than once"),
        (b"aaa", Replace(RULES, "aa", "c"), "more than once"),
        (b"a", Replace(RULES, "", "c"), "<old> is empty"),
        (b"a", Replace("other.md", "a", "c"), "no such file"),
        (b"a", Delete("other.md"), "no such file"),
        (b"a", Append(RULES, " \n"), "no text"),
        (b"a", Write(RULES, ""), "no text"),
        (b"a\0", Append(RULES, "b"), "binary"),
        (b"a\0", Write(RULES, "b"), "binary"),
        (b"a\0", Delete(RULES), "binary"),
    ],
)
def test_an_edit_that_cannot_be_applied_is_refused(before, edit, message):
    with pytest.raises(Invalid, match=message):
        apply(with_rules(before), [edit])


def test_every_failed_edit_is_reported_at_once():
    with pytest.raises(Invalid, match=r"(?s)<delete> on a\.md.*<replace> on b\.md"):
        apply(Surface(layout=PI), [Delete("a.md"), Replace("b.md", "x", "y")])


def test_each_edit_sees_those_before_it():
    after = apply(Surface(layout=PI), [Append(RULES, "one"), Replace(RULES, "one", "two")])
    assert after.files[RULES].data == b"two\n"


@pytest.mark.parametrize("path", ["AGENTS.md", "./AGENTS.md", "CLAUDE.md"])
def test_agents_md_means_the_projects_rules_file(path):
    assert apply(with_rules(b"", "CLAUDE.md"), [Append(path, "a")]) == with_rules(b"a\n", "CLAUDE.md")


@pytest.mark.parametrize(
    ("path", "text", "executable"), [(SCRIPT, "#!/bin/sh", True), (SCRIPT, "a", False), (RULES, "#!a", False)]
)
def test_a_new_script_with_a_shebang_is_executable(path, text, executable):
    assert apply(Surface(layout=PI), [Write(path, text)]).files[path].executable is executable


@pytest.mark.parametrize("executable", [True, False])
@pytest.mark.parametrize("edit", [Write(SCRIPT, "#!b"), Append(SCRIPT, "b"), Replace(SCRIPT, "#!a", "b")])
def test_an_existing_file_keeps_its_mode(edit, executable):
    base = Surface(layout=PI, files={SCRIPT: File(data=b"#!a", executable=executable)})
    assert apply(base, [edit]).files[SCRIPT].executable is executable


def test_a_new_skill_gets_a_trigger_line_though_its_name_occurs_as_a_word():
    after = apply(with_rules(b"Run `test` to test.\n"), [NEW_SKILL])
    assert (
        after.files[RULES].text == f"Run `test` to test.\n\n<!-- rsi:begin -->\n{TRIGGER}<!-- rsi:end -->\n"
    )


def test_the_editors_own_trigger_line_is_enough():
    after = apply(Surface(layout=PI), [NEW_SKILL, Append(RULES, "Load the `test` skill first.")])
    assert after.files[RULES].text == "Load the `test` skill first.\n"


def test_an_existing_skill_gets_no_trigger_line():
    assert RULES not in apply(Surface(layout=PI, files={SKILL: File(data=b"a")}), [NEW_SKILL]).files


def test_a_trigger_line_does_not_hide_that_the_rules_were_deleted():
    assert RULES not in apply(with_rules(b"a"), [Delete(RULES), NEW_SKILL]).files


paths = st.sampled_from([RULES, SKILL, SCRIPT, ".pi/prompts/a.md"])
contents = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r\n", b"\r", b"\xff", BOM, b"#!"])).map(b"".join)
surfaces = st.builds(
    Surface, files=st.dictionaries(paths, st.builds(File, data=contents, executable=st.booleans()))
)
texts = st.text(min_size=1).filter(str.strip)
edits = st.one_of(
    st.builds(Append, paths, texts),
    st.builds(Write, paths, texts),
    st.builds(Replace, paths, st.sampled_from(["a", "b", "\n"]), texts),
    st.builds(Delete, paths),
    st.just(NEW_SKILL),
)


def applies(base, delta):
    try:
        apply(base, delta)
    except Invalid:
        return False
    return True


@SEEDED
@given(surfaces, st.lists(edits, min_size=1, max_size=6))
def test_a_delta_and_then_its_inverse_restores_any_surface(base, proposed):
    delta = []
    for edit in proposed:
        delta += [edit] if applies(base, [*delta, edit]) else []
    assume(delta)
    after = apply(base, delta)
    changes = base.changes_to(after)
    assert base.apply(changes) == after
    assert after.apply(change.inverse() for change in changes) == base


@SEEDED
@given(contents, texts)
def test_an_append_only_adds_bytes_and_ends_the_line(data, text):
    after = apply(with_rules(data), [Append(RULES, text)]).files[RULES].data
    assert after.startswith(data)
    assert after.endswith(b"\n")
