from itertools import combinations

import pytest

from rsi_core.errors import Conflict
from rsi_core.harness import delta, merging
from rsi_core.harness.delta import Append, Replace, Write
from rsi_core.harness.surface import File, Surface
from rsi_core.settings.schema import Budgets, Settings
from rsi_hosts.pi.layout import LAYOUT as PI

RULES = "AGENTS.md"
TEXT = "# Shop\n\n- One.\n- Two.\n- Three.\n"


def harness(text=TEXT):
    return Surface(layout=PI, files={RULES: File(data=text.encode())} if text else {})


def skill(name):
    text = f"---\nname: {name}\ndescription: Use it for {name}.\n---\n\nDo it well.\n"
    return Write(f".pi/skills/{name}/SKILL.md", text)


def in_turn(base, *edits):
    """The changes of each edit, written on top of all before it."""
    made = []
    for edit in edits:
        made.append(base.changes_to(base := delta.apply(base, [edit])))
    return made


def apart(base, *edits):
    return [in_turn(base, edit)[0] for edit in edits]


def rules(base, edits, **budgets):
    return merging.combined(base, edits, Settings(budgets=Budgets(**budgets))).files[RULES].data


def lines(data):
    return sorted(line for line in data.decode("utf-8-sig").splitlines() if line)


@pytest.mark.parametrize("written", [in_turn, apart])
@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_any_set_of_independent_edits_gives_what_it_would_if_it_were_written_alone(written, text):
    base = harness(text)
    edits = [
        Append(RULES, "- Four."),
        skill("tax"),
        Replace(RULES, "- Two.\n", ""),
        Replace(RULES, "- Three.", "- Three, and more."),
        Append(RULES, "- Five."),
        Replace(RULES, "- One.", "- Zero.\n- One."),
    ]
    changes = written(base, *edits)
    for size in (1, 2, 3, 5, 6):
        for chosen in combinations(range(len(edits)), size):
            got = rules(base, [changes[number] for number in chosen])
            wanted = delta.apply(base, [edits[number] for number in chosen]).files[RULES].data
            assert lines(got) == lines(wanted), chosen
            assert got.startswith(text[:3].encode())
            assert got.count(b"\r\n") == (got.count(b"\n") if "\r" in text else 0)


@pytest.mark.parametrize("written", [in_turn, apart])
def test_rules_merge_in_a_project_that_had_none(written):
    base = harness("")
    first, second = written(base, Append(RULES, "- One."), Append(RULES, "- Two."))

    assert rules(base, [second]) == b"- Two.\n"
    assert rules(base, [first, second]).split() == b"- One. - Two.".split()


def test_a_whole_file_that_is_written_again_changes_only_the_lines_that_differ():
    base = harness()
    _, again = in_turn(base, Append(RULES, "- Four."), Write(RULES, TEXT.replace("One", "Uno") + "\n- Four."))

    assert rules(base, [again]).decode() == TEXT.replace("One", "Uno")


def test_the_same_rule_from_two_editors_is_added_once():
    base = harness()
    assert rules(base, apart(base, Append(RULES, "- Four."), Append(RULES, "- Four."))).count(b"Four") == 1


def test_removing_a_rule_that_only_a_missing_edit_adds_changes_nothing():
    base = harness()
    _, removal = in_turn(base, Append(RULES, "- Four."), Replace(RULES, "- Four.\n", ""))

    assert lines(rules(base, [removal])) == lines(TEXT.encode())


@pytest.mark.parametrize(
    "edits",
    [
        apart(harness(), Replace(RULES, "Two", "Deux"), Replace(RULES, "Two", "Zwei")),
        apart(harness(), Replace(RULES, "Two", "Deux"), Replace(RULES, "- Two.\n", "")),
        apart(harness(), Replace(RULES, "- Two.\n", ""), Replace(RULES, "Two", "Deux")),
        in_turn(harness(), Append(RULES, "- Four."), Replace(RULES, "Four", "Vier"))[1:],
        in_turn(harness(), skill("tax"), Append(skill("tax").path, "And fast."))[1:],
        apart(harness(), skill("tax"), Write(skill("tax").path, skill("tax").text + "And fast.\n")),
    ],
)
def test_edits_conflict_if_they_rewrite_the_same_text_or_build_on_a_missing_one(edits):
    with pytest.raises(Conflict, match=r"An edit changes text in \S+\.md that another"):
        rules(harness(), edits)


def test_edits_that_each_fit_the_budget_conflict_if_their_sum_does_not():
    base = harness()
    edits = apart(base, Append(RULES, "- " + "a " * 20), Append(RULES, "- " + "b " * 20))
    assert all(rules(base, [edit], agentsMd=100) for edit in edits)

    with pytest.raises(Conflict, match=r"refused together: .*budgets\.agentsMd"):
        rules(base, edits, agentsMd=100)
