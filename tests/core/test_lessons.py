import pytest

from rsi_core.evidence.lessons import best_matches
from rsi_core.text.words import entry_slug


def lesson(cue, text=""):
    return {"cue": cue, "text": text}


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("Turn it on", "turn-it-on"),
        (
            "A parcel that weighs exactly a band’s limit is charged more",
            "a-parcel-that-weighs-exactly-a-bands-limit",
        ),
        ("Discounts raise the total. Find out why that happens, and fix it.", "discounts-raise-the-total"),
        ("Bug: the total of an order with a discount is wrong", "bug-the-total-of-an-order-with-a-discount"),
        ("fix " + "运费" * 40, "fix-" + "运费" * 22),
        ("?!", "run-7"),
    ],
)
def test_an_entry_is_named_after_its_task_and_a_long_one_is_cut_between_phrases(task, name):
    assert entry_slug(task, "run-7") == name


def test_the_newest_lesson_of_each_matching_cue_is_chosen_best_first():
    newest, partial = lesson("Generated files", "new"), lesson("moving files between packages")
    newest_first = [partial, newest, lesson("the database"), lesson("generated file", "old")]
    assert best_matches("rebuild the generated files", newest_first) == [newest, partial]


def test_cues_match_text_without_spaces():
    shipping = lesson("计算运费时")
    assert best_matches("修复运费的错误", [lesson("数据库迁移"), shipping]) == [shipping]
