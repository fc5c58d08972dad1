import tempfile

import pytest

from rsi_cli.suites import mining
from rsi_core.errors import Invalid, UsageError
from rsi_core.trials import rewriting, suite, wording
from rsi_core.trials.suite import Packed, Task

CLEAN = '[[task]]\nid = "sign"\nprompt = """Discounts raise\nthe total."""\ncheck = "make check"\n'
TASK = Task(id="sign", prompt="Discounts raise\nthe total.", check="make check")


def read(tmp_path, content):
    (file := tmp_path / "suite.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return suite.read(file)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        f"\ufeff{CLEAN}".replace("\n", "\r\n"),
        f"# Our tasks\n\n\n{CLEAN}\n\n",
        CLEAN.replace("task", "Task").replace("id =", "ID ="),
        suite.render([TASK]),
    ],
)
def test_a_suite_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [TASK]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (f"Our tasks\n{CLEAN}", "line 1"),
        (CLEAN.replace("[[task]]", "[task]"), r"Begin each task with \[\[task"),
        (CLEAN.replace("[[task]]", "[[tasks]]"), '"tasks" is out of place'),
        (CLEAN.replace("check", "chek", 1), 'task 1: unknown key "chek". The nearest valid one is "check"'),
        (CLEAN.replace('"make check"', '" "'), '"check" is empty'),
        (CLEAN + "ref = 1234567\n", '"ref" should be a valid string'),
        (CLEAN + 'check_files = "tests/**"\n', '"check_files" should be a valid list'),
        (CLEAN * 2, 'several tasks have the id "sign"'),
        (CLEAN + CLEAN.replace("task", "Task"), "letter case"),
        (CLEAN * 501, "the limit is 500"),
    ],
    ids=range(11),
)
def test_a_suite_that_cannot_be_understood_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content)


def test_the_task_that_a_candidate_was_made_from_is_left_out_also_if_reworded_a_little():
    other = Task(id="tax", prompt="Taxes raise the total twice on gift cards.", check="true")
    packed = [Packed(task=task, snapshot="0" * 64) for task in (TASK, other)]
    assert suite.held_out(packed, "discounts RAISE the totals!") == {1: "tax"}
    assert suite.held_out(packed, "") == {0: "sign", 1: "tax"}
    with pytest.raises(UsageError, match="none is held out"):
        suite.held_out(packed[:1], "sign")
    assert suite.identity(packed) == suite.identity(packed[::-1]) != suite.identity(packed[:1])


def test_a_rewritten_prompt_may_name_a_signature_and_may_not_quote_the_fix():
    diff = "+++ b/shop/prices/discounts.py\n+def discounted(total, percent):\n+    return total - total * percent\n"
    assert rewriting.accept("<prompt>Add def discounted(total, percent): please</prompt>", diff)
    with pytest.raises(Invalid, match="gives away"):
        rewriting.accept("<prompt>Just return total -  total * percent.</prompt>", diff)


def test_rounding_never_moves_the_end_of_an_interval_to_zero():
    assert list(map(wording.points, (0.304, -0.3, 0.0004, 0))) == ["+30", "-30", "+0.04", "0"]


@pytest.mark.parametrize(
    "origin",
    ["Round parcel weights up", "Round parcel weights up. Look in shipping.py first, and run make check."],
)
def test_a_mined_task_is_left_out_if_a_run_began_with_its_subject(origin):
    mined = Task(
        id="m",
        prompt="Round parcel weights up\n\nCarriers bill each gram begun, so we lost money.",
        check="c",
    )
    assert suite.held_out([Packed(task=task, snapshot="0" * 64) for task in (TASK, mined)], "", origin) == {
        0: "sign"
    }


@pytest.mark.parametrize(
    "old", [CLEAN.replace("task", "Task"), 'task = [{id = "a", prompt = "p", check = "c"}]']
)
def test_mining_adds_nothing_that_would_make_a_suite_unreadable(tmp_path, old):
    assert len(read(tmp_path, old)) == 1
    with pytest.raises(UsageError, match="No task can be added"):
        mining.append(tmp_path / "suite.toml", [TASK.model_copy(update={"id": "new"})])
    assert (tmp_path / "suite.toml").read_text() == old


def test_the_tasks_of_a_run_are_saved_elsewhere_if_their_file_has_become_invalid(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (file := tmp_path / "suite.toml").write_text("[[task]\n")
    with pytest.raises(UsageError, match="not valid TOML") as raised:
        mining.keep(file, [TASK])
    (spare,) = tmp_path.glob("rsi-tasks-*")
    assert (str(spare) in str(raised.value), suite.read(spare)) == (True, [TASK])
    assert file.read_text() == "[[task]\n"


def test_a_task_that_another_run_has_added_meanwhile_is_not_added_twice(tmp_path):
    file, other = tmp_path / "suite.toml", TASK.model_copy(update={"id": "other"})
    assert (mining.keep(file, [TASK]), mining.keep(file, [TASK, other])) == (1, 2)
    assert suite.read(file) == [TASK, other]
