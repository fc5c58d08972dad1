import pytest

from rsi_core.evidence import causes
from tests.support.trajectories import actions

EDIT = ("edit", {"path": "a.py"}, "Replaced.")
PASSING = ("bash", {"command": "make test"}, "3 passed in 0.1s")
FAILING = ("bash", {"command": "pytest"}, "E   assert 1 == 2\n1 failed in 0.1s", True)
NO_PYTHON = ("bash", {"command": "python -m pytest"}, "bash: line 1: python: command not found", True)


def pytest_says(line, name="test_add"):
    return f"____ {name} ____\nE   {line}\nFAILED tests/{name}.py::{name} - {line}\n1 failed, 8 passed in 0.31s\n"


def cause(output, calls=(EDIT, PASSING), changed=1):
    return causes.of_failure(actions(*calls), output, changed)


# The outputs of one row have one cause, on different tasks.
ALIKE = [
    (
        "error: branch 'login-fix' is rejected: its name lacks the prefix 'web-'",
        "\x1b[31merror: branch 'cart' is rejected: its name lacks the prefix 'web-'\x1b[0m\r\n",
    ),
    ("conf/db.conf: missing header '# owner: ops'", "conf/mail/relay2.conf: missing header '# owner: ops'"),
    (
        "error: spring.txt will not be published: it is outside content/",
        "error: low-tide.txt will not be published: it is outside content/",
    ),
    ("parse_args has no docstring (line 12)", "Loader.readAll has no docstring (line 7)"),
    ("src/a.py:3:80: E501 line too long (99 > 88)", "b.py:41:80: E501 line too long (120 > 88)"),
    ("src/a.py:3:1: F401 `os` imported but unused", "src/b.py:1:1: F401 `sys` imported but unused"),
    ("sh: 1: tox: not found", "bash: line 3: tox: command not found"),
    ("sh: 1: nox: not found",),
    (
        pytest_says("AssertionError: CHANGELOG.md has no entry for add_tax"),
        pytest_says("AssertionError: CHANGELOG.md has no entry for ship_box", "test_ship"),
    ),
    (
        pytest_says("SyntaxError: invalid syntax (tax.py, line 3)"),
        pytest_says("SyntaxError: invalid syntax (box.py, line 19)"),
    ),
    (
        pytest_says("assert 3 == 4"),
        pytest_says("AssertionError: assert 'a cat sat down' == 'a dog ran off'"),
        pytest_says("AssertionError: assert ['red', 'green'] == ['blue']"),
        pytest_says("AssertionError: assert parse(left, right, middle) is None"),
        pytest_says("TypeError: 'NoneType' object is not iterable"),
        "FAIL: test_sum (t.T)\nAssertionError: Lists differ: [1] != [2]\n\nFAILED (failures=1)",
        "--- FAIL: TestParse (0.00s)\n    parse_test.go:12: Parse(x) = 3, want 4\nFAIL\tlib\t0.1s",
        "not ok 1 - adds two small numbers\n  error: Expected values to be strictly equal\n# fail 1",
        "  1 failing\n  1) sums a list:\n     AssertionError: expected 3 to deeply equal 4",
        'Traceback (most recent call last):\n  File "t.py", line 2, in <module>\n    assert f(1)\nAssertionError',
        "",
    ),
]


def test_failures_share_a_key_exactly_when_they_share_a_cause():
    keys = [{cause(output).key for output in row} for row in ALIKE]

    assert [row for row in keys if len(row) > 1] == []
    assert len(set().union(*keys)) == len(ALIKE)


def test_the_phrase_quotes_the_check_without_the_tasks_names():
    assert cause(ALIKE[0][0], changed=0).phrase == (
        'the check says "error: branch … is rejected: its name lacks the prefix …"'
    )


@pytest.mark.parametrize(
    ("calls", "changed", "phrase"),
    [
        ((), 0, "the agent called no tool"),
        ((FAILING,), 0, "the agent changed no file"),
        ((FAILING, EDIT), 1, "the agent ran nothing after its last edit"),
        ((EDIT, FAILING), 1, "the check fails on the agent's work"),
        ((EDIT, NO_PYTHON), 1, 'the agent met the error "bash: no such program: python"'),
    ],
)
def test_a_failing_test_is_put_down_to_how_the_agent_worked(calls, changed, phrase):
    assert cause(pytest_says("assert 3 == 4"), calls, changed).phrase == phrase


def test_waste_is_the_most_frequent_error_and_never_a_test_that_reproduces_the_bug():
    assert causes.of_waste(actions(FAILING, EDIT, PASSING)) is None
    assert causes.of_waste(actions(FAILING, FAILING, NO_PYTHON)).detail == "bash: no such program: python"
