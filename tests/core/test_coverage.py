"""What is said of the work that a suite covers, and which mined prompts say too little."""

import pytest

from rsi_cli.suites.extents import is_thin
from rsi_core.planting.patch import Planted
from rsi_core.trials import coverage
from rsi_core.trials.suite import Extent, Task


def task(name, **more):
    return Task(id=name, prompt="Sums come out as differences.", check="true", **more)


def test_the_sentence_names_kinds_languages_folders_and_sizes():
    fault = Planted(file="src/shop/deep/cart.py", line=1, old="a + b\n", new="a - b\n")
    found = coverage.of(
        [
            (task("fault-1", fault=fault), None),
            (task("fix-sums", check_ref="a"), Extent(files=["src/shop/a.py", "src/shop/b.py"], lines=9)),
            (task("add-products", check_ref="b"), Extent(files=["main.go"], lines=1200)),
            (task("tidy-and-add-tests", check_ref="c"), None),
            (task("fix-by-hand"), None),
        ]
    )
    assert found["sentence"] == (
        "The work is 1 planted fault, 3 real commits (1 fix, 1 feature, 1 other) and 1 task without a known "
        "solution; the solutions are in Python and Go, in src/shop/ and the top folder, typically 9 changed lines "
        "and at most 1,200."
    )
    assert (found["languages"], found["folders"]) == ({"Python": 2, "Go": 1}, {"src/shop": 2, ".": 1})


def test_nothing_is_claimed_of_solutions_that_are_not_known():
    found = coverage.of([(task("a"), None), (task("b"), None)])
    assert (found["sentence"], found["median_lines"]) == (
        "The work is 2 tasks without a known solution.",
        None,
    )


@pytest.mark.parametrize(
    ("prompt", "lines", "thin"),
    [
        ("Rework the parser", 1200, True),
        ("Rework the parser", 20, False),
        ("Fixes #123, SHOP-7 and https://example.test/issues/4 (1a2b3c4)", 2, True),
        ("WIP: minor fixes", 2, True),
        ("折扣使总价变高，应当降低总价", 40, False),
        (
            "Add coupons\n\nA coupon has a code and an expiry date, and lowers the total once per customer.",
            120,
            False,
        ),
    ],
)
def test_a_prompt_must_say_more_for_more_code(prompt, lines, thin):
    assert is_thin(prompt, Extent(files=["a.py"], lines=lines)) == thin
