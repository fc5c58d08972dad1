import pytest

from rsi_core import friction
from rsi_core.transcript import ToolCall


def error(output, command="make", tool="bash"):
    found = friction.of([ToolCall(1, tool, {"command": command}, "", output, failed=True)])
    return found[0].error if found else None


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (
            [
                "/bin/bash: line 1: pytest: command not found\n\nCommand exited with code 127",
                "bash: pytest: command not found",
                "sh: 1: pytest: not found",
            ],
            "bash: no such program: pytest",
        ),
        (
            [
                f"Traceback:\n  File \"/rsi/work/{name}.py\", line 3\nModuleNotFoundError: No module named 'yaml'"
                for name in "ab"
            ],
            "bash: no such Python module: yaml",
        ),
        (
            ["ok\nsrc/a.ts(3,14): error TS2304: bad name", "lib/deep/b.tsx(120,1): error TS2304: bad name"],
            "bash: <path>(<n>,<n>): error TS2304: bad name",
        ),
        (
            [
                "fatal: unable to access 'https://a.example/x': 3f9a1c2",
                "fatal: unable to access 'https://b.example/': 00ab4d1e",
            ],
            "bash: fatal: unable to access '<url>': <id>",
        ),
    ],
)
def test_the_same_trouble_in_other_places_is_one_error(outputs, expected):
    assert set(map(error, outputs)) == {expected}


def test_the_cause_is_not_taken_from_a_test_that_passed():
    assert (
        error("✓ returns 404 when not found\nTypeError: x is undefined") == "bash: TypeError: x is undefined"
    )
    assert error("Error: Cannot find module '@babel/core'") == "bash: no such Node package: @babel/core"


def test_other_trouble_stays_apart_and_an_empty_search_is_none():
    assert error("bash: pytest: command not found") != error("bash: ruff: command not found")
    assert error("(no output)\n\nCommand exited with code 1", "cd src && ls | grep needle") is None
    assert (
        error("(no output)\n\nCommand exited with code 1", "make lint")
        == "bash: make failed and printed nothing"
    )
