"""What programs print when they fail. Each pattern holds a whole line's shape, so that prose does not match."""

import re


def _lines(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{'|'.join(patterns)})", re.M)


# A test runner's, a compiler's or a build tool's own verdict.
_VERDICT = _lines(
    # pytest, Jest, Vitest, Mocha, Bun, Cargo, RSpec, Minitest, ExUnit
    r"[= \t]*(?:(?:Tests?|Test (?:Suites|Files)):? +|test result: FAILED\. )?(?:\d+ [a-z ]{3,20}[,;|] )*"
    r"[1-9]\d* (?:failed|failing|fail|failures?|errors?)(?:$|[,;.]| [(|=]| in \d| generated)",
    r"(?:FAILED|ERROR) (?:\(\w+=|\S+\.py\b)|[ \t]*(?:--- )?FAIL(?:$|[:\t ])|not ok \d|[#ℹ] fail [1-9]",
    r"(?:\[\w+\] )?(?:BUILD FAIL(?:ED|URE)|Build (?:FAILED|failed)|FAILURES!|Failed! |COMPILATION ERROR)",
    r"(?:\[\w+\] )?Tests run: \d+, .*(?:Failures|Errors): [1-9]|Found [1-9]\d* errors?\b|✖ \d+ problems? \([1-9]",
    # C, Java, Swift, mypy, TypeScript, C#, Rust, Go
    r"[^\s:]+(?::\d+){1,2}(?::| -) (?:fatal )?error\b|\S+\(\d+,\d+\): error |error(?:\[E\d+\]| TS\d+):",
    r"error: (?:could not compile|test failed|linking with|recipe .* failed|script .* exited)",
    r"# \S+(?: \[\S+\])?\n(?:vet: )?\S+\.go:\d+|\./\S+\.go:\d+:\d+: |collect2: error|ninja: build stopped",
    r"g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))|npm (?:ERR!|error) | ?(?:ELIFECYCLE|ERR_PNPM_\w+) ",
    r"error Command (?:failed|\".*\" not found)",
)
# A crash, or a complaint. Tests that pass can print these too.
_COMPLAINT = _lines(
    r"Traceback \(most recent call last\):|panic: |thread '.*' (?:\(\d+\) )?panicked at|Exception in thread ",
    r"(?:E +|Uncaught )?(?:[\w.]+\.)?(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?: ",
    r"(?:fatal(?: error)?|error|ERROR|(?:PHP )?(?:Fatal|Parse) error): |\S+:\d+:in .*\(\w*Error\)$",
    r"\S*(?:sh|env): .*(?:not found|No such file or directory|Permission denied|syntax error|Segmentation fault)",
    r"\S*python[\d.]*: (?:No module named|can't open file)|[\w.-]+: error: |go: (?:cannot|go\.mod|no )",
    r"\S+\.go:\d+:\d+: no required module|Segmentation fault",
)
_PASSED = _lines(
    r"[= \t]*(?:Tests?:? +)?[1-9]\d* (?:passed|passing|pass)\b|OK(?:$| \()|ok[ \t]+\S+\t|PASS$|[#ℹ] fail 0",
    r"test result: ok\.|\d+ (?:examples?|tests?), 0 failures|(?:\[INFO\] )?BUILD SUCCESS",
)


def failed(output: str) -> bool:
    if _VERDICT.search(output):
        return True
    last = max((found.end() for found in _COMPLAINT.finditer(output)), default=None)
    return last is not None and not _PASSED.search(output, last)
