"""Tool errors, reduced to what stays the same from one repository to the next."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from rsi_core.evidence import shell, symptoms
from rsi_core.record import Record
from rsi_core.text import one_line, plain, window
from rsi_core.trajectory import Action, ToolKind

MAX_PER_PROBE = 20
# Each shell and runtime has its own words for a missing program or module.
_MISSING = [
    (re.compile(pattern), what)
    for pattern, what in (
        (
            r"^(?:\S*sh|g?make)\b.*?([^\s:]+): (?:(?:command )?not found|No such file or directory)$",
            "no such program",
        ),
        (
            r"^(?:\S*zsh|\(eval\)):(?:\d+:)? (?:command not found|no such file or directory): (\S+)$",
            "no such program",
        ),
        (r"No module named '?([\w.]+)", "no such Python module"),
        (r"Cannot find (?:module|package) '(?![@~]/)([^./'][^']*)'", "no such Node package"),
    )
]
_NAMES_MISSING = re.compile(rf"(?:^|: )(?:{'|'.join(what for _, what in _MISSING)}): ")
# These commands exit 1 to say "nothing found" or "they differ", which is not an error.
_QUERY = re.compile(r"\s*(git |xargs (-\S+ )*)?([efp]?grep|rg|diff|cmp|test|\[|which|command -v)\s")
_OPERATOR = re.compile(r"[|;&\n]")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]++|\\.|(?!))*+["]""")
_CANNOT_EXECUTE = re.compile(
    r"^(?:\S*sh|env|timeout|xargs|error): (?:.*[: ])?['‘]?([^\s:'’]+)['’]?: "
    r"(?:(?:command )?not found|No such file or directory|Permission denied)$|command not found: (\S+)$",
    re.M,
)
_NO_OPERAND = re.compile(
    r"^(?:\S*sh: (?:line \d+: )?)?(\w+): (?:.* )?'?([^\s:']+)'?: No such file or directory", re.M
)
# Code 23 says only that `head` has closed the pipe.
_CURL_FAILED = re.compile(r"^curl: \((?!23\))\d+\) ", re.M)
_WRITTEN_TO = re.compile(r"(?:>|\btee (?:-a )?) *([^\s&>]+)")
_SOURCE_FILE = re.compile(
    r"(?:Makefile|\.(?:py|[cm]?[jt]sx?|go|mod|rs|rb|java|[ch]|cpp|sh|toml|json|ya?ml))$"
)
_VARYING = [
    (re.compile(pattern), mark)
    for pattern, mark in (
        (r"^(\S*/)?(ba|da|z)?sh: ((-c: |eval: )?(line )?\d+: )?|^(zsh|\(eval\)):\d+: ", ""),
        (r"\b[a-z][a-z0-9+]*://[^\s'\"]+", "<url>"),
        (
            r"[\w.@~+-]*(/[\w.@~+-]+)+/?|\b[\w-]+\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|md|txt|json|toml|ya?ml)\b",
            "<path>",
        ),
        (r"\b(0x[0-9a-fA-F]+|(?=[a-f-]*\d)[0-9a-f-]{7,})\b", "<id>"),
        (r"(?<![\w.])\d+(\.\d+)*|(?<=[a-z]\.)\d+\b", "<n>"),
        (r"[\"`‘’“”]", "'"),
    )
]


class Friction(Record):
    error: str
    times: int
    # The first call that had this error, and the line of its output that names the cause.
    call: str
    said: str


def normalise(line: str) -> str:
    for pattern, what in _MISSING:
        if found := pattern.search(line):
            return f"{what}: {found[1]}"
    for pattern, mark in _VARYING:
        line = pattern.sub(mark, line)
    return one_line(line, 160)


def names_missing(normalised: str) -> bool:
    """Whether the error is about a program or a module that is not there."""
    return bool(_NAMES_MISSING.search(normalised))


def is_error(action: Action) -> bool:
    """Whether the call failed, even if a pipe or a later command hid the exit code."""
    return action.failed or (
        action.call.kind == "shell" and hidden_failure(action.call.command, action.output)
    )


def hidden_failure(command: str, output: str, exit_unknown: bool = False) -> bool:
    """Whether a shell call that exited 0, or with an unknown code, printed that one of its own commands failed."""
    if not (exit_unknown or _OPERATOR.search(command)):
        return False
    chain = shell.commands(command)
    if not (unchecked := chain if exit_unknown else shell.unchecked(chain)):
        return False
    output = plain(window(output, 20_000))
    if _could_not_start(unchecked, output):
        return True
    if not any(one.role == "runs" for one in unchecked):
        return False
    return _echoes_failure(chain, output) or (not _prints_old_text(chain) and symptoms.failed(output))


def _could_not_start(unchecked: list[shell.Command], output: str) -> bool:
    """Whether the output names one of these very commands as missing, or as lacking the file that it was given."""
    programs = {one.program for one in unchecked}
    if "git" in programs and output.startswith("fatal: "):
        return True
    if "curl" in programs and _CURL_FAILED.search(output):
        return True
    if not any(hint in output for hint in ("not found", "No such file", "Permission denied")):
        return False
    return any(
        "".join(names).rpartition("/")[2] in programs for names in _CANNOT_EXECUTE.findall(output)
    ) or any(
        one.program == program and operand in one.text
        for program, operand in _NO_OPERAND.findall(output)
        for one in unchecked
    )


def _echoes_failure(chain: list[shell.Command], output: str) -> bool:
    """Whether `|| echo failed` was reached, or `echo $?` printed a code other than 0."""
    for before, echo in pairwise(chain):
        if before.role != "runs" or echo.program != "echo":
            continue
        words = re.escape(_echoed(echo))
        line = words.replace(re.escape("$?"), r"[1-9]\d*")
        if words and (before.then == "||" or line != words) and re.search(f"^{line}$", output, re.M):
            return True
    return False


def _prints_old_text(chain: list[shell.Command]) -> bool:
    """Whether errors in the output may come from a log or a history that was there before this call."""
    written = {path for one in chain for path in _WRITTEN_TO.findall(one.text)} - {"/dev/null"}
    return any(
        one.role == "reads"
        and not one.piped
        and not any(path in one.text for path in written)
        and not _SOURCE_FILE.search(one.text)
        for one in chain
    )


def of(actions: Iterable[Action]) -> list[Friction]:
    times: Counter[str] = Counter()
    first: dict[str, tuple[str, str]] = {}
    for action in filter(is_error, actions):
        call = action.call
        said, last = cause(action.output, action.remarks, call.summary, call.kind), last_command(call.summary)
        if not said and action.result and action.result.exit_code == 1 and is_query(last):
            continue
        program = next(iter(last.split()), "") if call.kind == "shell" else "it"
        error = f"{one_line(call.tool, 40)}: {normalise(said or f'{program} failed and printed nothing')}"
        times[error] += 1
        first.setdefault(error, (one_line(call.summary, 160), said))
    return [
        Friction(error=error, times=count, call=first[error][0], said=first[error][1])
        for error, count in times.most_common(MAX_PER_PROBE)
    ]


def last_command(chain: str) -> str:
    """The last command of a chain, which usually decides the exit code, with its quoted arguments emptied."""
    return re.split(r"&&|\|\|?|[;\n]", _QUOTED.sub("''", chain.strip()))[-1].strip()


def is_query(command: str) -> bool:
    return bool(_QUERY.match(command))


def cause(output: str, remarks: re.Pattern[str], command: str = "", kind: ToolKind = "shell") -> str:
    """The line that best says why a call failed. `remarks` matches the lines that the host added."""
    first, _, rest = output.strip().partition("\n")
    # A tool of another kind that runs a command begins with a remark, such as the exit code.
    if kind != "shell" and not remarks.fullmatch(first):
        # Tools that run no command state the cause first, and then repeat their arguments or quote the file.
        detail = rest.strip().partition("\n")[0] if first.endswith(":") else ""
        return one_line(f"{first} {detail}", 300)
    chain = shell.commands(command) if "echo" in command else []
    # An echo just before `exit` is the call's own report of what went wrong.
    echoed = {
        _echoed(one) for one, then in pairwise(chain) if one.program == "echo" and then.program != "exit"
    }
    return symptoms.cause(output, echoed, remarks)


def _echoed(echo: shell.Command) -> str:
    return echo.bare.removeprefix("echo").strip(" \"'")
