"""Which tasks a search holds out, and how the suite's file records that."""

import random

import pytest

from benchmarks.real.examples import EXAMPLES
from rsi_cli.project.suite_sides import marked
from rsi_cli.suites.sides import record
from rsi_core.errors import SettingsError, UsageError
from rsi_core.trials import split, suite
from rsi_core.trials.split import Splitter
from rsi_core.trials.suite import Packed, Task

LONG = "The weekly report counts every parcel twice when a customer has two addresses"


def task(name, prompt=None, check="make check", commit=None, **more):
    own = Task(id=name, prompt=prompt or f"repair part{name} of area{name}", check=check, **more)
    return Packed(task=own, snapshot="0" * 64, commit=commit)


def tasks(size, start=0):
    return [task(str(number)) for number in range(start, start + size)]


def held_out(sides):
    return {sides.ids[position] for position in sides.held_out}


def record_of(packed):
    splitter = Splitter(packed)
    return splitter.assigned(splitter.whole())


def test_a_third_is_held_out_in_any_order_and_under_any_ids():
    packed = tasks(150)
    sides = split.of(packed)
    assert sorted(sides.training + sides.held_out) == list(range(150))
    assert 38 <= len(sides.held_out) <= 62
    assert held_out(split.of(random.Random(0).sample(packed, 150))) == held_out(sides)
    renamed = [task(f"new-{each.task.id}", each.task.prompt) for each in packed]
    assert split.of(renamed).held_out == sides.held_out
    # Another release must give these too, or two members of a team would disagree.
    assert split.of(tasks(12)).held_out == [2, 3, 5, 7, 9, 10]


@pytest.mark.parametrize(("size", "held"), [(2, [1]), (3, [1, 2]), (4, [2]), (9, [3, 4])])
def test_a_small_suite_has_a_fair_share_on_each_side(size, held):
    for start in range(0, 200, 10):
        sides = split.of(tasks(size, start))
        assert len(sides.held_out) in held


def test_the_real_models_examples_can_be_split():
    for example in EXAMPLES.values():
        sides = split.of([Packed(task=each, snapshot="0" * 64) for each in example.suite])
        assert (len(sides.training) >= 4, len(sides.held_out) >= 2) == (True, True)


def test_related_tasks_are_on_one_side_even_through_others():
    for start in range(0, 200, 10):
        chain = [
            task("a", commit=f"c{start}", check_ref="v1"),
            task("b", f"{LONG} today", commit=f"c{start}", check_ref="1a2b3c4"),
            task("c", f"{LONG.upper()}!", group=f"f{start}"),
            task("d", group=f"f{start}"),
        ]
        assert len(held_out(split.of([*chain, *tasks(8, start)])) & set("abcd")) in (0, 4)


def test_a_commit_goes_with_the_faults_in_functions_that_it_changed_and_not_with_other_commits():
    def mined(name, *functions):
        return task(name, commit=name, check_ref=name).model_copy(update={"functions": functions})

    apart = 0
    for start in range(0, 200, 10):
        own, busy = f"cart.py:total{start}", "main.py:main"
        related = [mined(f"a{start}", own, busy), task("b", group=own)]
        found = held_out(split.of([*related, mined(f"c{start}", busy), *tasks(8, start)]))
        assert (f"a{start}" in found) == ("b" in found)
        apart += (f"a{start}" in found) != (f"c{start}" in found)
        # A fault that is planted after a search joins the commit.
        later = Splitter([related[1], *tasks(8, start)], record_of(first := [related[0], *tasks(8, start)]))
        assert ("b" in held_out(later.whole())) == (f"a{start}" in held_out(split.of(first)))
    assert apart


def test_tasks_from_one_template_are_told_apart_by_their_groups():
    alike = [task(str(number), f"{LONG} in region{number}") for number in range(6)]
    with pytest.raises(UsageError, match=r"6 tasks are all related.*give each its own `group`"):
        split.of(alike)
    assert split.of([task(each.task.id, each.task.prompt, group=each.task.id) for each in alike]).held_out
    with pytest.raises(UsageError, match="all related"):
        split.of([task(name, LONG, group=name) for name in "ab"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (task("a", LONG), task("renamed", LONG)),
        (task("a", LONG), task("renamed", LONG.replace("weekly", "monthly"))),
        (task("a", LONG), task("a", "Wholly new words")),
        (task("a", LONG, check="./own-test"), task("renamed", "Wholly new words", check="./own-test")),
        (task("a", LONG, commit="c1"), task("mined-again", "Wholly new words", "true", commit="c1")),
        (task("a", LONG, group="f"), task("planted-later", "Wholly new words", "true", group="f")),
    ],
)
def test_a_task_that_was_trained_on_is_known_again(before, after):
    splitter = Splitter([before, *tasks(3)], seen=[0])
    earlier = splitter.assigned(splitter.whole())
    wished = after.model_copy(update={"task": after.task.model_copy(update={"split": "held-out"})})
    later = [wished, *tasks(3, 50)]
    assert 0 in split.of(later).held_out
    assert 0 in Splitter(later, earlier).whole().training


def test_no_task_changes_sides_as_the_suite_grows_and_shrinks():
    chance, earlier, sides_of = random.Random(1), set(), {}
    for _ in range(20):
        packed = chance.sample(tasks(60), chance.randint(12, 20))
        sides = (splitter := Splitter(packed, earlier)).whole()
        earlier |= set(splitter.assigned(sides))
        for name in sides.ids:
            assert sides_of.setdefault(name, name in held_out(sides)) == (name in held_out(sides))


def test_only_tasks_that_a_search_has_met_are_settled():
    first = tasks(6)
    settled, whole = Splitter([*first, *tasks(6, 6)], record_of(first)).settled(), split.of(first)
    assert (settled.training, settled.held_out) == (whole.training, whole.held_out)


@pytest.mark.parametrize(
    ("packed", "cause"),
    [
        (tasks(1), "the suite has 1 task"),
        ([task(name, split="training") for name in "ab"], "has been trained on"),
        ([task(name, split="held-out") for name in "ab"], "none to train on"),
    ],
)
def test_a_suite_that_would_leave_a_side_empty_is_refused(packed, cause):
    with pytest.raises(UsageError, match=f"{cause}.*rsi suite make"):
        split.of(packed)


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_recording_the_sides_changes_no_other_byte_and_not_the_suites_identity(tmp_path, start, end):
    def text(first, second):
        lines = [
            f"{start}[[ TASK ]] # ours",
            *first,
            "id = 'a'\nprompt = '''\n[[task]]\nsplit = 'x'\n'''\ncheck = 'true'\n[[ TASK ]]",
            f"id = 'b'\ncheck = 'true'\nprompt = '''\nsplit = 'held-out'\n'''\nSplit = {second} # why",
        ]
        return "\n".join(lines).replace("\n", end).encode()

    (file := tmp_path / "suite.toml").write_bytes(text([], "'Held Out'"))
    new = marked(file, {"a": "held-out", "b": "training"})
    assert new == text(['split = "held-out"'], '"training"')
    before, after = (
        suite.identity([Packed(task=each, snapshot="0" * 64) for each in suite.parse(data, file)])
        for data in (file.read_bytes(), new)
    )
    assert before == after


def test_a_file_that_was_spoilt_during_the_submission_is_left_alone_with_a_warning(tmp_path, capsys):
    (file := tmp_path / "suite.toml").write_text("[[task")
    record({"split": {"seed": 1, "training": ["a"], "held_out": ["b"], "uses": 0}}, file)
    assert "only the cluster records the split" in " ".join(capsys.readouterr().err.split())
    assert file.read_text() == "[[task"


def test_a_file_whose_tasks_have_no_headers_cannot_record_sides(tmp_path):
    (file := tmp_path / "suite.toml").write_text("task = [{id = 'a', prompt = 'p', check = 'true'}]")
    with pytest.raises(SettingsError, match=r"Begin each of its tasks with \[\[task\]\]"):
        marked(file, {"a": "training"})
