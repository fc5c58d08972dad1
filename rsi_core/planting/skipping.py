"""Leaving the tests that fail without any fault out of a check.

Variables do that, since they reach a runner behind `make` or a script too.
"""

import re
import shlex
from collections.abc import Collection

from rsi_core.text import count, one_line

# More failures than this show a broken `setup`.
MAX_TESTS = 50
_MAX_NAMED = 5
_OF_PYTEST = re.compile(r"\S+::\S+")
_OF_GO = re.compile(r"(?:Test|Example|Fuzz)\w*")


def without(check: str, tests: Collection[str]) -> str | None:
    """None unless they are all tests of pytest, or all of Go."""
    if all(map(_OF_PYTEST.fullmatch, tests)):
        variable, options = "PYTEST_ADDOPTS", shlex.join(f"--deselect={each}" for each in sorted(tests))
    elif all(map(_OF_GO.fullmatch, tests)):
        variable, options = "GOFLAGS", f"-skip=^({'|'.join(sorted(tests))})$"
    else:
        return None
    return f'export {variable}="${variable} "{shlex.quote(options)} && {check}'


def named(tests: Collection[str]) -> str:
    shown = ", ".join(f"`{one_line(each, 150)}`" for each in sorted(tests)[:_MAX_NAMED])
    return f"{shown} and {count(more, 'other')}" if (more := len(tests) - _MAX_NAMED) > 0 else shown
