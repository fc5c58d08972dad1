"""Which failed calls are friction, which key groups each with similar ones, and which later call fixes it."""

import re
from typing import NamedTuple

from rsi_core.evidence import friction, shell
from rsi_core.evidence.sessions import words
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.records import Incident, Kind, keyed_tool
from rsi_core.text import plain
from rsi_core.trajectory import ToolCall, ToolKind, ToolResult

_OUTPUT_CHARS = 6_000
_SHELL_ERROR = re.compile(r"^(?:\S*sh|\(eval\)):(?:\d+:)? ", re.M)
_TOO_LARGE = re.compile(
    r"exceeds? .{,40}(?:\d ?[KMG]i?B|bytes|size|length|tokens|characters)|too large|maxBuffer|E2BIG"
    r"|argument list too long|size limit",
    re.I,
)
# Errors of the environment, which no change to the code under test would fix.
_ENVIRONMENT = re.compile(
    r"^no such (?:program|Python module|Node package)|no rule to make|missing script|permission denied"
    r"|unrecognized (?:option|argument)|unknown (?:option|command|flag)|connection refused"
    r"|ECONNREFUSED|EADDRINUSE|could not read package|no such file",
    re.I,
)
_CHECK = re.compile(
    r"(?<![\w/.-])(?:\w*tests?|\w*check|\w*lint|build|verify|tsc|tsgo|mypy|pyright|ruff|jest|mocha|rspec|tox"
    r"|clippy|vet)(?![\w/-])|\btest_\w+\.py|\.(?:test|spec)\.[jt]s"
)
_VERDICT = re.compile(
    r"AssertionError|FAIL(?:ED)?\b|error(?: TS\d+|\[E\d+\])|not ok \d|:\d+: error|\d (?:failed|failing)\b"
)
_LOOKING = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|nl|head|tail|sed|grep|rg|find|wc|which|type|command -v|echo|pwd|stat|file"
    r"|git (?:status|diff|log|show|grep))\b"
)
_PREPARING = re.compile(
    r"(?<![a-z])(?:install|ci|sync|venv(?!/)|chmod|mkdir|generate|migrate|download|add|build|setup|bootstrap|up)(?![a-z])"
)
_CHANGES_FILE = re.compile(r"\b(?:sed|perl) -\w*i|\bcat >|\bgit (?:apply|checkout|stash|restore)\b")
_OUTPUT_FILTER = re.compile(r"(?: 2>&1)?(?: \| (?:tail|head)(?: -n)?(?: -?\d+)?)?$")
_TESTING = re.compile(r"test|spec|check|verify")
_PROVES_NOTHING = re.compile(r" --(?:help|version|dry-run)\b|\|\| *(?:true|echo|:)")
_MISSING_PATH = re.compile(
    r"no such file|ENOENT|path .*not found|^(?:file|path|directory) does not exist", re.I
)
# Causes that each version of a build tool words differently.
_MISSING_TASK = [
    (re.compile(r"no rule to make target [`'‘]([^'’]+)", re.I), r"no make target: \1"),
    (re.compile(r"missing script: \W?([\w:.-]+)", re.I), r"no package script: \1"),
]


class Failure(NamedTuple):
    kind: Kind
    key: str
    said: str
    # A check that failed for no clear reason. It was friction only if it then passes with the code unchanged.
    doubtful: bool


def is_harmless(call: ToolCall, text: str, result: ToolResult) -> bool:
    """Whether a call that is marked as failed was only aborted, or was a search that found nothing."""
    if result.aborted or result.no_match:
        return True
    ending = result.output[-300:]
    # xargs exits 123 where its command exits 1.
    if call.kind != "shell" or result.exit_code not in (1, 123) or _SHELL_ERROR.search(ending):
        return False
    if friction.is_query(friction.last_command(text)):
        return True
    # A search in the middle of a chain of `&&` ends it with the same code.
    chain = shell.commands(text)
    searched = any(friction.is_query(one.text) and one.then == "&&" for one in chain)
    return searched and all(one.role != "runs" for one in chain) and not _MISSING_PATH.search(ending)


def failure(call: ToolCall, text: str, result: ToolResult, excerpts: Excerpts) -> Failure | None:
    """None for a test, a build or a linter that did its job, which is to find fault with the code."""
    output, remarks, is_shell = result.output, result.remarks, call.kind == "shell"
    if len(output) > _OUTPUT_CHARS:
        head, tail = output[: _OUTPUT_CHARS // 3], output[-_OUTPUT_CHARS * 2 // 3 :]
        output = (head.rpartition("\n")[0] or head) + "\n" + tail.partition("\n")[2]
    output = plain(output)
    if is_shell and _VERDICT.search(output) and not _lacks_something(output, remarks):
        return None
    if (line := friction.cause(output, remarks, text, call.kind)).endswith("…"):
        # The cut may have gone through a secret.
        line = friction.cause(excerpts.masked(output), remarks, text, call.kind)
    said = excerpts.of(line)
    is_outside = result.timed_out or _ENVIRONMENT.search(friction.normalise(said))
    doubtful = is_shell and bool(_CHECK.search(text)) and not is_outside
    tool = keyed_tool(call.tool, call.kind)
    if _TOO_LARGE.search(said):
        return Failure("size", f"size: {tool}", said, doubtful)
    cause = result.edit_problem or _cause(call, text, result, said, excerpts)
    return Failure("error", f"{tool}: {cause}", said, doubtful)


def _lacks_something(output: str, remarks: re.Pattern[str]) -> bool:
    hinted = any(hint in output for hint in ("not found", "No such file", "No module", "Cannot find"))
    return hinted and friction.normalise(friction.cause(output, remarks)).startswith("no such ")


def will_recur(incident: Incident) -> bool:
    """Whether the project or the machine lacks what was to be run, so that the next session will fail too."""
    missing = ("no such ", "no make target", "no package script")
    return incident.tool_kind == "shell" and incident.cause.startswith(missing)


def is_missing(incident: Incident) -> bool:
    return will_recur(incident) or bool(_MISSING_PATH.search(incident.said))


def _cause(call: ToolCall, text: str, result: ToolResult, said: str, excerpts: Excerpts) -> str:
    for pattern, cause in _MISSING_TASK:
        if call.kind == "shell" and (found := pattern.search(said)):
            return found.expand(cause)[:160]
    if result.timed_out or not said:
        return f"{excerpts.of(text, 80)} {'times out' if result.timed_out else 'fails and prints nothing'}"
    cause = friction.normalise(said)
    if not _MISSING_PATH.search(cause):
        return cause
    # Two wrong guesses at different paths are not one trouble, even if the error names neither.
    path = excerpts.of(call.paths[0]) if call.paths else ""
    return (said if path in said else f"{path} does not exist")[:160]


def only_looks(kind: ToolKind, call: str) -> bool:
    return bool(_LOOKING.match(call)) if kind == "shell" else kind in ("read", "search")


def reads(path: str, kind: ToolKind, call: str) -> bool:
    """Whether a call prints some of this file."""
    if not path or path not in call:
        return False
    if kind == "shell":
        return not edits(kind, call) and any(
            one.role == "reads" and path in one.text for one in shell.commands(call)
        )
    return kind == "read"


def is_wrong_path(incident: Incident) -> bool:
    """Whether the call looked for a file that is not there."""
    return only_looks(incident.tool_kind, incident.call) and bool(_MISSING_PATH.search(incident.said))


def unfiltered(command: str) -> str:
    """A command without the `2>&1 | tail` that only shortens its output."""
    return _OUTPUT_FILTER.sub("", command)


def edits(kind: ToolKind, call: str) -> bool:
    return bool(_CHANGES_FILE.search(call)) if kind == "shell" else kind in ("edit", "write")


def prepares(command: str) -> bool:
    return bool(_PREPARING.search(command)) and not only_looks("shell", command)


def is_retry(kind: ToolKind, failed: str, later: str) -> bool:
    """Whether a later call that succeeded is another try at the same thing."""
    if kind == "shell":
        if _PROVES_NOTHING.search(later) or only_looks(kind, later) != only_looks(kind, failed):
            return False
        if prepares(later) and not prepares(failed) and not later.endswith((f"&& {failed}", f"; {failed}")):
            return False
        # A pipe hides the exit code.
        if "|" in later and "|" not in failed:
            return False
        # A passing linter does not replace a failed run of the tests.
        if (check := _CHECK.search(failed)) and not (_TESTING if "test" in check[0] else _CHECK).search(
            later
        ):
            return False
    return words.share(words.uncommon(failed), words.uncommon(later)) >= words.REUSE
