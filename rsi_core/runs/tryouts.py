"""Telling from a verifier's output whether tests fail today, or whether no work on the code could make it pass."""

import re
from collections.abc import Sequence

from rsi_core.judging.output import no_tests
from rsi_core.runs.steps import Verdict
from rsi_core.text import one_line, plain
from rsi_core.wire.views import TryoutView

_FAILED_TESTS = re.compile(
    r"\b[1-9]\d* (failed|failing|failures?)\b|^\s*(--- )?FAIL(ED)?\b|AssertionError|^\s*not ok\b|^[#ℹ] fail [1-9]"
    r"|Failures: [1-9]",
    re.M,
)
_OBSTACLES = {
    # A module within a package that was found, or a relative path, is the project's own code to mend.
    "something that it needs is not installed": re.compile(
        r"No module named '\w+'|Cannot find (module|package) '[^./]|Failed to spawn|^ERROR: usage: "
        r"|^\S*sh: .*: (command )?not found$|[Mm]issing script|(cannot|Can't) open \S*activate|activate: No such file"
        r"|missing go\.sum entry|requires cgo|C compiler .* not found|fixture '\w+' not found",
        re.M,
    ),
    "it needs the network or a service, and a probe has neither": re.compile(
        r"(?i)failure in name resolution|Name or service not known|Could(n't| not) resolve host|EAI_AGAIN"
        r"|\bENOTFOUND|Network is unreachable|dns error|dial (tcp|udp)|UnknownHostException|Connection refused"
        r"|ECONNREFUSED|connect to the Docker daemon"
    ),
    "it collects test files whose names collide": re.compile(r"import file mismatch|ImportPathMismatchError"),
}


def judge(verdict: Verdict, submodules: Sequence[str] = ()) -> TryoutView:
    """`verdict` is from the untouched project. `submodules` are paths from the folder that it ran in."""
    output = plain(verdict.output)
    if verdict.exit_code is None:
        return TryoutView(ending="killed", detail=f"it had to be stopped: {last_words(output)}")
    failed_tests = None if verdict.exit_code == 0 else _FAILED_TESTS.search(output)
    if (empty := no_tests(output)) and not failed_tests:
        return _unusable("it finds no tests", empty)
    if verdict.passed:
        return TryoutView(ending="passed", detail="it passes")
    for path in submodules:
        if found := re.search(rf"^\s*(FAIL|FAILED|ERROR)\s+{re.escape(path)}/", output, re.M):
            return _unusable(f"it fails on the tests of the submodule {path}", found)
    for cause, symptom in _OBSTACLES.items():
        if found := symptom.search(output):
            return _unusable(cause, found)
    if failed_tests:
        return TryoutView(
            ending="tests_failed", detail=f"it runs, and tests fail today: {_line(failed_tests)}"
        )
    return TryoutView(ending="failed", detail=f"it exits {verdict.exit_code}: {last_words(output)}")


def setup_failed(output: str) -> TryoutView:
    return TryoutView(ending="setup_failed", detail=f"the setup fails: {last_words(output)}")


def last_words(output: str) -> str:
    return one_line(" ".join(plain(output).strip().splitlines()[-3:])[-300:], 300) or "it printed nothing"


def _unusable(cause: str, found: re.Match[str]) -> TryoutView:
    return TryoutView(ending="unusable", detail=f"it cannot judge any work, because {cause}: {_line(found)}")


def _line(found: re.Match[str]) -> str:
    start = found.string.rfind("\n", 0, found.end() - 1) + 1
    return one_line(found.string[start:].partition("\n")[0], 200)
