"""Reading from a runner's output which tests a fault made fail, and whether those are few enough for a task."""

import re
from collections.abc import Callable
from dataclasses import dataclass

MAX_FAILING = 10
# Whether a path that a runner printed belongs to the check.
IsTest = Callable[[str], bool]

# The cases of one test count once. The first pattern that matches is taken to be the runner's.
_NAMES = [
    re.compile(pattern, re.M)
    for pattern in (
        # pytest with its summary and without it, unittest, Go
        r"^(?:FAILED|ERROR) (\S+?::[^\s\[]+)",
        r"^_+ (?:ERROR at \w+ of )?([A-Za-z][\w.]*)(?:\[.*\])? _+$",
        r"^(?:FAIL|ERROR): (\w+ \([\w.]+\)).*$(?!\nDoctest: )",
        r"^--- FAIL: ([^\s/]+)",
        # Vitest, Jest, TAP, Node's own runner, AVA, Bun, Jasmine, Mocha
        r"^ ?FAIL +(?:\|[^|]*\| +)?(\S+ > .+)$",
        r"^ +● (?!Console$)(.+)$",
        r"^ *not ok \d+ (?:- )?(?!.*# (?i:todo))(.+?)(?: # time=.*)?$",
        r"^ *✖ (.+) \([\d.]+ms\)$",
        r"^ +✘ \[fail\]: (.+)$",
        r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",
        r"^\d+\) (.+)\n +Message:",
        r"^  \d+\) ((?:.*\n {7,}(?=\S)){0,10}?.*):$",
    )
]
_FILE_OF_NAME = re.compile(r"([\w./@-]+\.\w+)(?:::| > )")
_ONLY_A_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_UNLOADED = re.compile(
    r"errors? during collection|ERROR collecting |ImportError while (?:loading|importing)|loader\._FailedTest"
    r"|\[(?:build|setup) failed\]|Test suite failed to run|Failed Suites \d|\berror TS\d+"
)
# In the output of a runner that is known, these may be what a test expects or meets.
_UNLOADED_SCRIPT = re.compile(r"^(?:Syntax|Indentation|Import)Error\b|^Failed example:", re.M)
_PASSED = re.compile(
    r"\b(\d+) (?:tests? )?(?:passed|passing|pass|specs)\b|^Ran (\d+) tests?|^[#ℹ] pass +(\d+)", re.M
)
_GO_PACKAGE, _GO_TEST = re.compile(r"^ok +\t", re.M), re.compile(r"^--- PASS: ", re.M)


@dataclass(frozen=True)
class Failures:
    names: tuple[str, ...] = ()
    # Why they make no task, if they make none.
    objection: str | None = None


def total(passing: str) -> int | None:
    """How many tests ran, if the output of a run that passed says so."""
    counts = [int("".join(groups)) for groups in _PASSED.findall(passing)]
    return max([*counts, len(_GO_TEST.findall(passing))]) or None


def names_in(output: str) -> set[str]:
    """The tests that failed."""
    found = next((found for pattern in _NAMES if (found := pattern.findall(output))), [])
    return {" ".join(name.split()) for name in found}


def did_not_load(output: str) -> bool:
    return bool(_UNLOADED.search(output)) or any(map(_ONLY_A_FILE.fullmatch, names_in(output)))


def read(output: str, passing: str, is_test: IsTest) -> Failures:
    """`output` is from a run that failed, and `passing` from one without the fault."""
    names, tests = names_in(output), total(passing)
    is_script = not (names or tests or _GO_PACKAGE.search(passing))
    if did_not_load(output) or (is_script and _UNLOADED_SCRIPT.search(output)):
        return Failures(objection="the tests do not compile or load")
    if len(names) > MAX_FAILING or (tests and len(names) > max(1, tests // 2)):
        return Failures(objection="too many tests fail")
    # An agent may change a test that lies in the code, such as a doctest, and its name would give the place away.
    apart = sorted(name for name in names if not (file := _FILE_OF_NAME.match(name)) or is_test(file[1]))
    if not (apart or is_script):
        return Failures(objection="the check fails, and names no failing test outside the code")
    return Failures(tuple(apart))
