import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import Conflict
from rsi_core.harness.delta import Append, Delete, Entry, Replace, Write, apply
from rsi_core.harness.rebase import redo, undo
from rsi_core.harness.surface import File, Surface
from rsi_hosts.pi.layout import LAYOUT as PI

RULES, PROMPT = "AGENTS.md", ".pi/prompts/a.md"
LINES = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture(scope="module")
def merge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")

    def by_git(*versions):
        for name, data in zip("abc", versions, strict=True):
            (folder / name).write_bytes(data)
        done = subprocess.run(
            ["git", "merge-file", "-p", *"abc"], cwd=folder, capture_output=True, check=False
        )
        return None if done.returncode else done.stdout

    return by_git


def rules(text, name=RULES):
    return Surface(layout=PI, rules=name, files={} if text is None else {name: File(data=text.encode())})


def changes(base, *edits):
    return base.changes_to(apply(base, edits))


@settings(derandomize=True, database=None, deadline=None, max_examples=600)
@given(
    st.none()
    | st.lists(st.sampled_from(["a", "規", "Rule 0", "\n", "\r\n", "\ufeff"]), min_size=1).map("".join),
    st.permutations(range(3)),
    st.booleans(),
    st.lists(st.sampled_from(["append", "entry", "both"]), min_size=3, max_size=3),
)
def test_appends_and_entries_come_out_in_any_order_and_leave_the_first_bytes(
    merge, start, order, one_base, kinds
):
    base = surface = rules(start)
    adopted = []
    for number in range(3):
        block, entry = Append(RULES, f"Rule {number}\nMore on {number}"), Entry(f"- More on {number}")
        edits = {"append": [block], "entry": [entry], "both": [block, entry]}[kinds[number]]
        proposed = changes(base if one_base else surface, *edits)
        adopted.append(redo(proposed, surface, merge))
        surface = surface.apply(adopted[-1])
        assert redo(proposed, surface, merge) == []
        assert surface.files[RULES].text.count("rsi:begin") == (
            kinds[: number + 1] != ["append"] * (number + 1)
        )
    for done, number in enumerate(order, 1):
        surface = surface.apply(undo(adopted[number], surface, merge))
        left = surface.files[RULES].text if RULES in surface.files else ""
        assert {n for n in range(3) if f"More on {n}\n" in left} == set(order[done:])
    assert surface == base


@pytest.mark.parametrize(
    ("base", "edits", "now", "merged"),
    [
        (LINES, [Append(RULES, "new")], LINES + "mine\n", LINES + "mine\n\nnew\n"),
        (LINES, [Append(RULES, "new")], "a\r\nb\r\n", "a\r\nb\r\n\r\nnew\r\n"),
        (LINES, [Replace(RULES, "five", "5")], LINES + "mine\n", LINES.replace("five", "5") + "mine\n"),
        ("a\nb", [Replace(RULES, "b", "c")], "a\nb\n\nmine\n", "a\nc\n\nmine\n"),
        (None, [Append(RULES, "push")], "never push\n", "never push\npush\n"),
        (
            LINES,
            [Replace(RULES, "one", "1"), Append(RULES, "new")],
            LINES.replace("five", "5"),
            "1\ntwo\nthree\nfour\n5\n\nnew\n",
        ),
    ],
)
def test_a_change_goes_into_an_edited_file_and_comes_out_again(merge, base, edits, now, merged):
    carried = redo(changes(rules(base), *edits), rules(now), merge)
    assert rules(now).apply(carried) == rules(merged)
    last = "last\r\n" if "\r" in now else "last\n"
    later = rules(merged + last)
    assert later.apply(undo(carried, later, merge)) == rules(now + last)


def test_a_revert_takes_only_its_own_lines_out_of_the_marked_section(merge):
    def marked(*lines):
        return rules(
            "".join(
                f"{line}\r\n" for line in ["top", "", "<!-- rsi:begin -->", *lines, "<!-- rsi:end -->", "end"]
            )
        )

    adopted = changes(marked("- old"), Entry("- old"), Entry("- new\nrule"))
    assert marked("- old").apply(adopted) == marked("- old", "- new rule")
    later = marked("- mine", "- new rule", "- old", "- later")
    assert later.apply(undo(adopted, later, merge)) == marked("- mine", "- old", "- later")


def test_a_revert_does_not_cut_its_words_out_of_a_longer_line(merge):
    now = rules("push\nOn Fridays, never push\n")
    undone = undo(changes(rules(None), Append(RULES, "push")), now, merge)
    assert now.apply(undone) == rules("On Fridays, never push\n")


def test_a_revert_follows_the_rules_into_their_new_file(merge):
    adopted = changes(rules(LINES, "CLAUDE.md"), Append("CLAUDE.md", "new"))
    renamed = rules(LINES + "\nnew\n")
    assert renamed.apply(undo(adopted, renamed, merge)) == rules(LINES)


@pytest.mark.parametrize(
    ("base", "edit", "now"),
    [
        (LINES, Replace(PROMPT, "two", "2"), LINES.replace("two", "zwei")),
        (LINES, Append(PROMPT, "new"), None),
        (LINES, Delete(PROMPT), LINES + "mine\n"),
        (None, Write(PROMPT, "new"), "mine\n"),
    ],
)
def test_someone_elses_work_is_never_overwritten(merge, base, edit, now):
    def prompt(text):
        return Surface(layout=PI, files=rules(text, PROMPT).files)

    for carry in (redo, undo):
        with pytest.raises(Conflict, match=PROMPT):
            carry(changes(prompt(base), edit), prompt(now), merge)
