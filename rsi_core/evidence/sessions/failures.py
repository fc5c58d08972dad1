"""Which failed calls are friction, what each has in common with its like, and which later call mends it."""

import re
from typing import NamedTuple

from rsi_core.evidence import friction, shell
from rsi_core.evidence.sessions import words
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.records import Kind
from rsi_core.text import plain

_OUTPUT_CHARS = 6_000
_ABORTED = re.compile(
    r"^\[?(?:(?:Command|Operation|Request|Tool \w+) (?:was )?(?:aborted|cancelled)|aborted$"
    r"|Skipped due to |Tool call was not executed)",
    re.M,
)
_SHELL_COMPLAINS = re.compile(r"^\S*sh: ", re.M)
_NOTHING_FOUND = re.compile(r"No (?:matches|files|results) found")
_TOO_LARGE = re.compile(
    r"exceeds? .{,40}(?:\d ?[KMG]i?B|bytes|size|length|tokens|characters)|too large|maxBuffer|E2BIG"
    r"|argument list too long|size limit",
    re.I,
)
_LINE_REFUSED = re.compile(r"\[Line \d+ is .{,20} exceeds .{,20} limit")
_OUTPUT_CUT = re.compile(r"\[Showing (?:lines?|last|head) [^.\]]*(?:\.\d[^.\]]*)*")
# What no change to the code under test would mend.
_SURROUNDINGS = re.compile(
    r"^no such (?:program|Python module|Node package)|no rule to make|missing script|permission denied"
    r"|^command timed out|unrecognized (?:option|argument)|unknown (?:option|command|flag)|connection refused"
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
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|sed|grep|rg|find|wc|which|type|command -v|echo|pwd|stat|file"
    r"|git (?:status|diff|log|show|grep))\b"
)
_PREPARING = re.compile(
    r"(?<![a-z])(?:install|ci|sync|venv(?!/)|chmod|mkdir|generate|migrate|download|add|build|setup|bootstrap|up)(?![a-z])"
)
_CHANGES_FILE = re.compile(r"\b(?:sed|perl) -\w*i|\bcat >|\bgit (?:apply|checkout|stash|restore)\b")
_SHORTENED = re.compile(r"(?: 2>&1)?(?: \| (?:tail|head)(?: -n)?(?: -?\d+)?)?$")
_TESTING = re.compile(r"test|spec|check|verify")
_TRYING = re.compile(r" --(?:help|version|dry-run)\b|\|\| *(?:true|echo|:)")
_MISSING_PATH = re.compile(r"no such file|ENOENT|path .*not found", re.I)
# Causes that hosts and versions word differently.
_KNOWN = [
    (tool, re.compile(pattern, re.I), cause)
    for tool, pattern, cause in (
        ("edit", r"^could not find (?:the exact|edits|a close)", "old text does not match"),
        ("edit", r"^found \d+ occurrences", "old text is not unique"),
        ("edit", r"^edit rejected.*(?:hash|changed)", "file tag is stale"),
        ("bash", r"no rule to make target [`'‘]([^'’]+)", r"no make target: \1"),
        ("bash", r"missing script: \W?([\w:.-]+)", r"no package script: \1"),
    )
]


class Failure(NamedTuple):
    kind: Kind
    key: str
    said: str
    # A check that failed for no clear reason. It was friction only if it then passes with the code unchanged.
    doubtful: bool


def is_answer(tool: str, call: str, output: str) -> bool:
    """Whether a call that is marked as failed was aborted, or only searched in vain."""
    ending = output[-300:].rstrip()
    if _ABORTED.search(ending) or _NOTHING_FOUND.match(output):
        return True
    # xargs exits 123 where its command exits 1.
    if tool != "bash" or not ending.endswith(("with code 1", "with code 123")):
        return False
    if _SHELL_COMPLAINS.search(ending):
        return False
    if friction.asks(friction.last_command(call)):
        return True
    # A search in the middle of a chain ends it just the same.
    chain = shell.commands(call)
    searched = any(friction.asks(one.text) and one.then == "&&" for one in chain)
    return searched and all(one.role != "runs" for one in chain) and not _MISSING_PATH.search(ending)


def failure(tool: str, call: str, output: str, excerpts: Excerpts) -> Failure | None:
    """None for a test, a build or a linter that did its job, which is to find fault with the code."""
    if len(output) > _OUTPUT_CHARS:
        head, tail = output[: _OUTPUT_CHARS // 3], output[-_OUTPUT_CHARS * 2 // 3 :]
        output = (head.rpartition("\n")[0] or head) + "\n" + tail.partition("\n")[2]
    output = plain(output)
    if tool == "bash" and _VERDICT.search(output) and not _lacks_something(output):
        return None
    if (line := friction.cause(output, call, tool)).endswith("…"):
        # The cut may have gone through a secret.
        line = friction.cause(excerpts.masked(output), call, tool)
    said = excerpts.of(line)
    doubtful = (
        tool == "bash" and bool(_CHECK.search(call)) and not _SURROUNDINGS.search(friction.normalise(said))
    )
    if _TOO_LARGE.search(said):
        return Failure("size", f"size: {tool}", said, doubtful)
    return Failure("error", f"{tool}: {_cause(tool, said, call, excerpts)}", said, doubtful)


def _lacks_something(output: str) -> bool:
    hinted = any(hint in output for hint in ("not found", "No such file", "No module", "Cannot find"))
    return hinted and friction.normalise(friction.cause(output)).startswith("no such ")


def comes_back(key: str) -> bool:
    """Whether the project or the machine lacks what was to be run, so that the next session will meet it too."""
    return key.startswith(("bash: no such ", "bash: no make target", "bash: no package script"))


def is_missing(key: str, said: str) -> bool:
    return comes_back(key) or bool(_MISSING_PATH.search(said))


def _cause(tool: str, said: str, call: str, excerpts: Excerpts) -> str:
    for its_tool, pattern, cause in _KNOWN:
        if tool == its_tool and (found := pattern.search(said)):
            return found.expand(cause)[:160]
    if not said or said.startswith("Command timed out"):
        return f"{excerpts.of(call, 80)} {'times out' if said else 'fails and prints nothing'}"
    cause = friction.normalise(said)
    # Two wrong guesses at different paths are not one trouble.
    return said[:160] if _MISSING_PATH.search(cause) else cause


def cut_short(tool: str, output: str) -> str | None:
    """The host's notice, if a size limit kept from the agent what it asked for. Paging a file is no such case."""
    if tool == "bash":
        found = _OUTPUT_CUT.search(output, max(0, len(output) - 400))
    else:
        found = _LINE_REFUSED.search(output, 0, 400)
    return found[0][1:] if found else None


def only_looks(tool: str, call: str) -> bool:
    return bool(_LOOKING.match(call)) if tool == "bash" else tool in ("read", "grep", "find", "glob", "ls")


def edited_file(call: str) -> str:
    """pi's edit starts with the path, and omp's with `[path#tag]`."""
    found = re.search(r"\[(.+?)#\w+\]", call.partition(" {")[0])
    return found[1] if found else call.partition(" {")[0]


def reads(path: str, tool: str, call: str) -> bool:
    """Whether a call prints some of this file."""
    if not path or path not in call:
        return False
    if tool == "bash":
        return not edits(tool, call) and any(
            one.role == "reads" and path in one.text for one in shell.commands(call)
        )
    return tool == "read"


def is_guess(tool: str, call: str, said: str) -> bool:
    """Whether it looked for a file that is not there."""
    return only_looks(tool, call) and bool(_MISSING_PATH.search(said))


def unfiltered(command: str) -> str:
    """A command without the `2>&1 | tail` that only shortens its output."""
    return _SHORTENED.sub("", command)


def edits(tool: str, call: str) -> bool:
    return bool(_CHANGES_FILE.search(call)) if tool == "bash" else tool in ("edit", "write")


def prepares(command: str) -> bool:
    return bool(_PREPARING.search(command)) and not only_looks("bash", command)


def mends(tool: str, failed: str, later: str) -> bool:
    """Whether a later call that succeeded is another try at the same thing."""
    if tool == "bash":
        if _TRYING.search(later) or only_looks(tool, later) != only_looks(tool, failed):
            return False
        if prepares(later) and not prepares(failed) and not later.endswith((f"&& {failed}", f"; {failed}")):
            return False
        # A pipe hides the exit code.
        if "|" in later and "|" not in failed:
            return False
        # A linter that passes is no way to run the tests.
        if (check := _CHECK.search(failed)) and not (_TESTING if "test" in check[0] else _CHECK).search(
            later
        ):
            return False
    return words.share(words.uncommon(failed), words.uncommon(later)) >= words.REUSE
