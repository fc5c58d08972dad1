"""Telling from a runner's output that it ran no test."""

import re

# As Maven, RSpec and ExUnit say it.
_ALL_SKIPPED = (
    r"Tests run: (?P<run>\d+), Failures: 0, Errors: 0, Skipped: (?P=run)\b"
    r"|^(?P<found>\d+) (examples?|tests?), 0 failures, (?P=found) (pending|skipped|excluded)"
)
_NO_TESTS = re.compile(
    r"^Ran 0 tests|\bno tests ran\b|^No tests? (files )?found|^[#ℹ] (tests|pass) 0$|^\s*0 pass(ing)?\b"
    r"|\[no test files\]|\[no tests to run\]|^running 0 tests|matched no packages|no test specified"
    r"|^[= ]*(\d+ (skipped|deselected|xfailed|warnings?),? )+in \d|^\s*Tests:? +(\d+ (skipped|todo),? ?)+(\d+ total|\()"
    r"|^Tests: +0 total|^0 (examples|runs|tests|specs), 0 |^No tests (executed|were found)|No tests to run\."
    r"|Tests are skipped\.|Tests run: 0,|^No test is available|:test (NO-SOURCE|SKIPPED)|^1\.\.0\b"
    r"|^test result: ok\. 0 passed|^Ran (?P<all>\d+) tests? in .*\s+OK \(skipped=(?P=all)\)"
    r"|^No tests defined\.|^There are no tests to run|^All tests have been excluded|^All 0 tests passed"
    r"|^No test matches the given|^Skipped! +- Failed: +0, Passed: +0,|^No specs found|^DONE 0 tests"
    r"|^ok \| 0 passed|^\[  PASSED  \] 0 tests|^Result: NOTESTS|^No tests were executed|Executed 0 tests"
    rf"|{_ALL_SKIPPED}"
    r"|\Ag?make: (Nothing to be done for .(test|check)\w*.|.(test|check)\w*. is up to date)\.\s*\Z"
    # pytest began, and something ended its process before the summary.
    r"|^=+ test session starts =+$(?![\s\S]*(\bin \d[\d.]*s|\bseconds\b))",
    re.M,
)
# One command can run several suites, of which some are empty.
_SOME_TESTS = re.compile(
    r"^ok\s+(?!\d+\b|\|)\S(?!.*\[no tests to run\])"
    # Node also reports a group of skipped tests as `ok`, so its closing count decides.
    r"|^ok \d(?!.*# (?i:skip))(?![\s\S]*^# pass \d)"
    r"|^Ran (?P<all>[1-9]\d*) (?!.*\s+OK \(skipped=(?P=all)\))"
    r"|\b[1-9]\d* (tests? )?(passed|passing|pass)\b|^[#ℹ] pass +[1-9]|^\s*--- PASS"
    rf"|(?=Tests run: [1-9]|^[1-9]\d* (examples?|runs?|(doc)?tests?|specs?),)(?!{_ALL_SKIPPED})"
    r"|^DONE [1-9]|^OK \([1-9]|Passed: +[1-9]|:test( FROM-CACHE| UP-TO-DATE)?$|% tests passed|^Ok: +[1-9]"
    r"|Executed [1-9]\d* tests?|^\[  PASSED  \] [1-9]|\bTests: succeeded [1-9]|Passed: Total [1-9]"
    r'|"Action":"pass".*"Test":',
    re.M,
)
# These runners always print their result, unless the command sends it elsewhere.
_NEVER_SILENT = re.compile(
    r"(?:[^<>|;]*&&)? *(?:\w+=\S* +)*(?:\w+ +run +(?:--[\w-]+ +)*)?(?:\S*python[\d.]* +-m +|\S*/)?"
    r"(?:pytest|unittest)(?: [^<>|;&]*)?"
)


def ran_none(command: str, output: str) -> bool:
    """For a command that exited 0."""
    return no_tests(output) is not None or (not output.strip() and bool(_NEVER_SILENT.fullmatch(command)))


def no_tests(output: str) -> re.Match[str] | None:
    """The words which say that no test ran, unless others say that some did."""
    found = _NO_TESTS.search(output)
    return None if found is None or _SOME_TESTS.search(output) else found
