"""What programs print when they fail: whether some output shows a failure, and which line of it says why."""

import re
from collections.abc import Collection

from rsi_core.text import one_line


def _lines(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{'|'.join(patterns)})", re.M)


# pytest, Jest, Vitest, Mocha, Bun, Cargo, RSpec, Minitest, ExUnit
_TEST_RUNNERS = (
    r"[= \t]*(?:(?:Tests?|Test (?:Suites|Files)):? +|test result: FAILED\. )?(?:\d+ [a-z ]{3,20}[,;|] )*"
    r"[1-9]\d* (?:failed|failing|fail|failures?|errors?)(?:$|[,;.]| [(|=]| in \d| generated)",
    r"(?:FAILED|ERROR) (?:\(\w+=|\S+\.py\b)|[ \t]*(?:--- )?FAIL(?:$|[:\t ])|not ok \d|[#ℹ] fail [1-9]",
)
# A script of plain assertions is a test too.
_TESTS_FAILED = _lines(*_TEST_RUNNERS, r"AssertionError\b")
# The verdict of a test runner, a compiler or a build tool. Each pattern starts a line, so that prose rarely matches.
_VERDICT = _lines(
    *_TEST_RUNNERS,
    r"(?:\[\w+\] )?(?:BUILD FAIL(?:ED|URE)|Build (?:FAILED|failed)|FAILURES!|Failed! |COMPILATION ERROR)",
    r"(?:\[\w+\] )?Tests run: \d+, .*(?:Failures|Errors): [1-9]|Found [1-9]\d* errors?\b|✖ \d+ problems? \([1-9]",
    # C, Java, Swift, mypy, TypeScript, C#, Rust, Go
    r"[^\s:]+(?::\d+){1,2}(?::| -) (?:fatal )?error\b|\S+\(\d+,\d+\): error |error(?:\[E\d+\]| TS\d+):",
    r"error: (?:could not compile|test failed|linking with|recipe .* failed|script .* exited)",
    r"# \S+(?: \[\S+\])?\n(?:vet: )?\S+\.go:\d+|\./\S+\.go:\d+:\d+: |collect2: error|ninja: build stopped",
    r"g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))|npm (?:ERR!|error) | ?(?:ELIFECYCLE|ERR_PNPM_\w+) ",
    r"error Command (?:failed|\".*\" not found)|Failed to (?:compile|type check)\.|error during build:",
)
# A crash or an error message. Tests that pass can print these too.
_ERROR_MESSAGE = _lines(
    r"Traceback \(most recent call last\):|panic: |thread '.*' (?:\(\d+\) )?panicked at|Exception in thread ",
    r"(?:E +|Uncaught |\[)?(?:[\w.]+\.)?(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?: ",
    r"(?:fatal(?: error)?|error|ERROR|(?:PHP )?(?:Fatal|Parse) error): |\S+:\d+:in .*\(\w*Error\)$",
    r"\S*(?:sh|env): .*(?:not found|No such file or directory|Permission denied|syntax error|Segmentation fault)",
    r"\S*python[\d.]*: (?:No module named|can't open file)|[\w.-]+: error: |go: (?:cannot|go\.mod|no )",
    r"\S+\.go:\d+:\d+: no required module|Segmentation fault|(?:bundler: )?[Cc]ommand not found: \S+$",
)
_PASSED = _lines(
    r"[= \t]*(?:Tests?:? +)?[1-9]\d* (?:passed|passing|pass)\b|OK(?:$| \()|ok[ \t]+\S+\t|PASS$|[#ℹ] fail 0",
    r"test result: ok\.|\d+ (?:examples?|tests?), 0 failures|(?:\[INFO\] )?BUILD SUCCESS",
)

# Lines that name a cause, the most reliable first.
_CAUSES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"not found|no such file|no module named|cannot find (module|package)|missing script|permission denied"
        r"|no rule to make|timed out|could not (find|resolve)|connection refused",
        r"^\[?(E\s+)?[\w.]*(error|exception)\b.*:|^(fatal|panic)\b|^\S+\d\)?(:| -) (fatal )?error\b"
        r"|^\S+\.go:\d+:",
        r"\b(error|fail(s|ed|ure)?|cannot|can't|could not|unable|invalid|unknown|denied|refused|not a valid)\b",
        r"^usage:",
    )
]
_NOISE = re.compile(
    # Exit codes that a command echoes, tests that passed, and quoted source
    r"Exit code:? \d+|(✓|✔|√|ok |PASS|>? ?\d+ [|│]|[|│]|raise |throw ).*|.* PASSED\b.*|\S*sh: .*\d: `.*'"
    # Banners, a runner's echo of its script, and lines without a word
    r"|[=*_#-]{3,} .* [=*_#-]{2,}|[>$] .*|Node\.js v[\d.]+|[\W\d_]*"
    # Warnings, hints and stack frames
    r"|(npm )?\[?(?i:warn(ing)?|hint|note|info)\b.*|\S+: (warning|note): .*|at .*[\d)]( \{)?|File \".*|Traceback .*"
)
# A wrapper says only that something inside it failed.
_WRAPPER = re.compile(
    r"npm (error|ERR!) (code|errno|path|location|workspace|command|Lifecycle|A complete log)|ELIFECYCLE"
    r"|g?make\S*: \*\*\* .*Error \d|(?i:error):? (Command failed|could not compile|script .* exited)"
)
_TRACEBACK_END = re.compile(r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(\S.*)", re.M)


def failed(output: str) -> bool:
    if _VERDICT.search(output):
        return True
    last = max((found.end() for found in _ERROR_MESSAGE.finditer(output)), default=None)
    return last is not None and not _PASSED.search(output, last)


def tests_failed(output: str) -> bool:
    return bool(_TESTS_FAILED.search(output))


def cause(output: str, banners: Collection[str], remarks: re.Pattern[str]) -> str:
    """Neither the `banners` that the command echoed nor the host's `remarks` are ever the cause."""
    output = output[-20_000:]
    # A traceback quotes source before it names its exception.
    output = _TRACEBACK_END.sub(r"\1", output)
    lines = [one_line(line, 300) for line in output.split("\n")]
    lines = [one for one in lines if not (one in banners or remarks.fullmatch(one) or _NOISE.fullmatch(one))]
    inner = [line for line in lines if not _WRAPPER.match(line)] or lines
    causes = (at for pattern in _CAUSES for at, line in enumerate(inner) if pattern.search(line))
    if (at := next(causes, None)) is None:
        # A program prints its progress first, and why it gave up last.
        return inner[-1] if inner else ""
    line, after = inner[at], inner[at + 1 : at + 3]
    if after[:1] == ["Caused by:"]:
        return one_line(" ".join([f"{line}.", *after]), 300)
    return one_line(f"{line} {after[0]}", 300) if after and line.endswith(":") else line
