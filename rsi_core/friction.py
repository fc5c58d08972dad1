"""Tool errors, reduced to what stays the same from one repository to the next."""

import re
from collections import Counter
from collections.abc import Iterable

from rsi_core.record import Record
from rsi_core.text import one_line
from rsi_core.transcript import ToolCall

MAX_PER_PROBE = 20
# The line that names a cause, by how surely it does.
_TELLING = [
    re.compile(pattern, re.I)
    for pattern in (
        r"not found|no such file|no module named|cannot find (module|package)|missing script|permission denied"
        r"|no rule to make|timed out|could not (find|resolve)",
        r"^\s*(E\s+)?[\w.]*(error|exception)\b.*:|^(fatal|panic)\b",
        r"\b(error|fail(ed|ure)?|cannot|unable|invalid|unknown)\b",
    )
]
# The host's own remarks, tests that passed, and quoted source.
_BESIDE_THE_POINT = re.compile(
    r"Command exited with code \d+|Wall time: .*|\(no output\)"
    r"|(✓|✔|√|ok |PASS|>? ?\d+ \|).*|.* PASSED\b.*"
)
# Each shell and runtime has its own words for these.
_MISSING = [
    (re.compile(pattern), what)
    for pattern, what in (
        (
            r"^(?:\S*sh|g?make)\b.*?([^\s:]+): (?:(?:command )?not found|No such file or directory)$",
            "no such program",
        ),
        (r"No module named '?([\w.]+)", "no such Python module"),
        (r"Cannot find (?:module|package) '([^./'][^']*)'", "no such Node package"),
    )
]
# These exit 1 to say "nothing found" or "they differ", which is an answer.
_ASKING = re.compile(r"\s*(git |xargs (-\S+ )*)?([efp]?grep|rg|diff|cmp|test|\[|which|command -v)\s")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]++|\\.)*+["]""")
_VARYING = [
    (re.compile(pattern), mark)
    for pattern, mark in (
        (r"^(\S*/)?(ba|da|z)?sh: ((-c: )?(line )?\d+: )?", ""),
        (r"\b[a-z][a-z0-9+]*://[^\s'\"]+", "<url>"),
        (
            r"[\w.@~+-]*(/[\w.@~+-]+)+/?|\b[\w-]+\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|md|txt|json|toml|ya?ml)\b",
            "<path>",
        ),
        (r"\b(0x[0-9a-fA-F]+|(?=[a-f-]*\d)[0-9a-f-]{7,})\b", "<id>"),
        (r"(?<![\w.])\d+(\.\d+)*", "<n>"),
        (r"[\"`‘’“”]", "'"),
    )
]


class Friction(Record):
    error: str
    times: int
    # The first call that met it, and what that call was told.
    call: str
    said: str


def normalise(line: str) -> str:
    for pattern, what in _MISSING:
        if found := pattern.search(line):
            return f"{what}: {found[1]}"
    for pattern, mark in _VARYING:
        line = pattern.sub(mark, line)
    return one_line(line, 160)


def of(calls: Iterable[ToolCall]) -> list[Friction]:
    times: Counter[str] = Counter()
    first: dict[str, tuple[str, str]] = {}
    for call in (call for call in calls if call.failed):
        said, last = cause(call.output or ""), last_command(call.summary)
        if not said and call.exit_code == 1 and asks(last):
            continue
        program = next(iter(last.split()), "") if call.tool == "bash" else "it"
        error = f"{one_line(call.tool, 40)}: {normalise(said or f'{program} failed and printed nothing')}"
        times[error] += 1
        first.setdefault(error, (one_line(call.summary, 160), said))
    return [
        Friction(error=error, times=count, call=first[error][0], said=first[error][1])
        for error, count in times.most_common(MAX_PER_PROBE)
    ]


def last_command(chain: str) -> str:
    """The one whose exit code is most often the chain's, with its quoted arguments emptied."""
    return re.split(r"&&|\|\|?|[;\n]", _QUOTED.sub("''", chain.strip()))[-1].strip()


def asks(command: str) -> bool:
    return bool(_ASKING.match(command))


def cause(output: str) -> str:
    lines = [one_line(line, 300) for line in output[-20_000:].split("\n")]
    lines = [line for line in lines if line and not _BESIDE_THE_POINT.fullmatch(line)]
    telling = (line for pattern in _TELLING for line in lines if pattern.search(line))
    return next(telling, lines[0] if lines else "")
