"""The tool calls, results and usage of pi and omp, which look the same in their events and in their sessions."""

import math
import re
from typing import Any

from rsi_core.trajectory import EditProblem, ToolCall, ToolKind, ToolResult, Usage

_KINDS: dict[str, ToolKind] = {"bash": "shell", "read": "read", "edit": "edit", "write": "write"}
_KINDS |= dict.fromkeys(("grep", "find", "glob", "ls"), "search")
# omp's `edit` takes one patch, in which a heading names each file.
_PATCHED = re.compile(r"^(?:\[(.+)#\w+\]|\*\*\* (?:Add|Update|Delete) File: (.+))$", re.M)
_SKILL = re.compile(r"skill://([^/\s:]+)")
_EXIT_CODE = re.compile(r"exited with code (\d+)\s*$")
_ABORTED = re.compile(
    r"^\[?(?:(?:Command|Operation|Request|Tool \w+) (?:was )?(?:aborted|cancelled)|aborted$"
    r"|Skipped due to |Tool call was not executed)",
    re.M,
)
_REMARKS = re.compile(
    r"(?:Command exited with|Exit) code:? \d+|Wall time: .*|\(no output\)|\[Showing lines .*|</?system-reminder>"
)
_TIMED_OUT = re.compile(r"^\[?Command timed out", re.M)
_NO_MATCH = re.compile(r"No (?:matches|files|results) found")
_LINE_TOO_LONG = re.compile(r"\[(Line \d+ is .{,20} exceeds .{,20} limit)")
_OUTPUT_CUT = re.compile(r"\[(Showing (?:lines?|last|head) [^.\]]*(?:\.\d[^.\]]*)*)")
_EDIT_PROBLEMS: dict[EditProblem, re.Pattern[str]] = {
    "old text does not match": re.compile(r"\s*could not find (?:the exact|edits|a close)", re.I),
    "old text is not unique": re.compile(r"\s*found \d+ occurrences", re.I),
    "file tag is stale": re.compile(r"\s*edit rejected.*(?::\s+.*)?(?:hash|changed)", re.I),
}


def call(call_id: str, tool: str, args: dict[str, Any]) -> ToolCall:
    found, options = ToolCall(call_id, tool, _KINDS.get(tool, "other"), args), args.copy()
    path, command, pattern = options.pop("path", ""), args.get("command"), args.get("pattern")
    if command:
        found.command = str(command)
    elif "input" in args and isinstance(args["input"], str):
        found.body = args["input"]
    else:
        found.options = options
    if pattern:
        found.pattern = str(pattern)
    if path:
        found.paths = (str(path),)
    elif found.kind == "edit":
        found.paths = tuple(dict.fromkeys(map("".join, _PATCHED.findall(found.body))))
    if "skill://" in (subject := f"{command or pattern or path}"):
        found.skills = _SKILL.findall(subject)
    return found


def result(call_id: str, tool: str, output: str, failed: bool) -> ToolResult:
    found = ToolResult(call_id, output, failed, tool, _KINDS.get(tool, "other"), remarks=_REMARKS)
    if failed:
        # The hosts record all of these only in the text.
        ending = output[-300:].rstrip()
        found.exit_code = int(code[1]) if (code := _EXIT_CODE.search(ending)) else None
        found.aborted, found.no_match = bool(_ABORTED.search(ending)), bool(_NO_MATCH.match(output))
        found.timed_out = bool(_TIMED_OUT.search(ending))
        problems = _EDIT_PROBLEMS.items() if found.kind == "edit" else ()
        found.edit_problem = next((name for name, text in problems if text.match(output, 0, 600)), None)
    elif notice := (
        _OUTPUT_CUT.search(output[-400:]) if found.kind == "shell" else _LINE_TOO_LONG.search(output, 0, 400)
    ):
        found.truncation = notice[1]
    return found


def usage(reported: dict[str, Any], estimated: bool = False) -> Usage:
    def amount(value: Any) -> float:
        return min(float(value), 2**31 - 1) if value and math.isfinite(value) and value > 0 else 0

    tokens = [int(amount(reported.get(key))) for key in ("input", "output", "cacheRead", "cacheWrite")]
    usd = amount(reported.get("cost", {}).get("total"))
    return Usage(tokens[0], tokens[1], tokens[2], tokens[3], usd, estimated)
