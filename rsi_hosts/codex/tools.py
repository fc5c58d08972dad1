"""Codex's tool calls, results and usage. Codex records most facts about a result only in its text."""

import json
import posixpath
import re
import shlex
from typing import Any
from urllib.parse import unquote

from rsi_core.trajectory import ToolCall, ToolResult, Usage

COMMAND, INPUT, PATCH, SCRIPT, WAIT = "exec_command", "write_stdin", "apply_patch", "exec", "wait"
# Earlier versions, and some models, have other tools for the shell.
SHELLS = (COMMAND, "shell", "shell_command", "local_shell", "container.exec")
LEFT_RUNNING = "[Still running when the turn ended.]"
_INLINE_FLAG = re.compile(r"-\w*c|-Command")
# Codex applies such a command's patch itself.
_PATCH_COMMAND = re.compile(r"(?:cd \S+ && )?apply_?patch (?:<<.*\n|')(?=\*\*\* Begin Patch)")
_PATCHED = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+?)\s*$", re.M)
_SKILL_IN_FOLDER = re.compile(r"\bcd (?:\S*/)?([^/\s]+)/? && [^|;&]* (?:\./)?SKILL\.md")
_PREAMBLE = re.compile(
    r"(?:Wall time: .*\nOutput:\n(?=Exit code: ))?"
    r"(?:(?:Chunk ID:|Exit code:|Wall time:?|Process|Script|Original token count:|Total output lines:) .*\n)+"
    r"Output:\n?"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.M)
_SECONDS = re.compile(r"^Wall time:? (\d+(?:\.\d+)?)", re.M)
_RUNNING = re.compile(r"^(?:Process|Script) running with (\w+ ID \S+)$", re.M)
_ABORTED = re.compile(r"(?:Wall time: .*\n)?aborted\b")
_DECLINED = re.compile(r".{,200}\brejected by user")
# Codex begins its own errors in lower case.
_ERROR = re.compile(
    r"(?:[a-z][\w.]* ){,3}(?:failed|error|rejected|unavailable)\b|(?:unsupported|invalid|unable) "
)
_NO_SUCH_LINES = re.compile(r"Failed to find (?:expected lines|context)")
_CUT = re.compile(r"…(\d+ (?:tokens|chars) truncated)…|^\[\.\.\. (omitted \d+ of \d+ lines) \.\.\.\]$", re.M)
_REMARKS = re.compile(r"Warning: truncated output \(.*|Total output lines: \d+")


def call(call_id: str, tool: str, given: Any, cwd: str) -> ToolCall:
    """`given` is the tool's named arguments, or its free text. `cwd` is the session's working folder."""
    args = given if isinstance(given, dict) else {"input": str(given)}
    found = ToolCall(call_id, tool, args=args)
    if tool in SHELLS:
        found.kind, found.command = "shell", _command(args, cwd)
        if _PATCH_COMMAND.match(found.command):
            return call(call_id, PATCH, found.command[found.command.index("*** Begin Patch") :], cwd)
        if "SKILL.md" in found.command:
            found.skills = _SKILL_IN_FOLDER.findall(found.command)
    elif isinstance(args.get("input"), str):
        found.body = args["input"]
    else:
        found.options = args.copy()
        if path := found.options.pop("path", None):
            found.paths = (relative(str(path), cwd),)
    if tool == PATCH:
        files = _PATCHED.findall(found.body)
        updated = [path for action, path in files if action == "Update"]
        found.kind = "write" if files and not updated else "edit"
        paths = updated or [path for _, path in files]
        found.paths = tuple(dict.fromkeys(relative(path, cwd) for path in paths))
    return found


def _command(args: dict[str, Any], cwd: str) -> str:
    """The command as it could be typed in the session's working folder."""
    command = args.get("cmd") or args.get("command") or args.get("input") or ""
    if isinstance(command, list):
        words = list(map(str, command))
        command = words[-1] if len(words) > 2 and _INLINE_FLAG.fullmatch(words[-2]) else shlex.join(words)
    folder = relative(str(args.get("workdir") or "."), cwd)
    return f"cd {shlex.quote(folder)} && {command}" if command and folder != "." else str(command)


def relative(path: str, cwd: str) -> str:
    path = unquote(path.removeprefix("file://")) if path.startswith("file://") else path
    path = posixpath.normpath(path)
    return "." if path == cwd else path.removeprefix(f"{cwd}/") if cwd else path


def arguments(text: Any) -> Any:
    """A model's arguments need not be JSON."""
    try:
        return json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return text


def text(content: Any) -> str:
    if isinstance(content, dict):
        content = content.get("content")
    if not isinstance(content, list):
        return str(content or "")
    texts = (str(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))
    return "\n".join(each.removesuffix("\n") for each in texts)


def result(call_id: str, output: str) -> tuple[ToolResult, str | None]:
    """Also returns the `handle` of the process or script, if that is still running."""
    found = ToolResult(call_id, output, remarks=_REMARKS)
    if not (preamble := _PREAMBLE.match(output)):
        unwrap(found)
        if found.exit_code is None:
            found.aborted = bool(_ABORTED.match(output))
            found.failed = found.aborted or bool(_ERROR.match(output) or _DECLINED.match(output))
        return explained(found), None
    head, found.output = preamble[0], output[preamble.end() :]
    found.exit_code = int(code[1]) if (code := _EXIT_CODE.search(head)) else None
    found.seconds = float(seconds[1]) if (seconds := _SECONDS.search(head)) else None
    found.aborted = head.startswith("Script terminated")
    found.failed = bool(found.exit_code) or found.aborted or head.startswith("Script failed")
    return explained(found), running[1] if (running := _RUNNING.search(head)) else None


def unwrap(found: ToolResult) -> None:
    """Some versions give a command's result as a JSON object, and a script may print one."""
    match arguments(found.output) if found.output.startswith('{"') else None:
        case {"output": str(output), "metadata": {"exit_code": int(code)}} | {
            "output": str(output),
            "exit_code": int(code),
        }:
            found.output, found.exit_code, found.failed = output, code, code != 0
        case {"output": str(output), "session_id": _}:
            found.output = output


def explained(found: ToolResult) -> ToolResult:
    """Adds what the output says of why the call failed, or of where it was cut."""
    if found.failed:
        found.output = found.output.removeprefix("apply_patch verification failed: ")
        found.declined = found.exit_code is None and bool(_DECLINED.match(found.output))
        found.aborted |= found.declined
        found.timed_out = found.output.startswith("command timed out")
        found.edit_problem = "old text does not match" if _NO_SUCH_LINES.match(found.output) else None
    elif "truncated…" in found.output or "[... omitted " in found.output:
        found.truncation = (cut[1] or cut[2]) if (cut := _CUT.search(found.output)) else None
    return found


def handle(polling: ToolCall) -> str | None:
    """The running process or script that a call continues, as its earlier result has named it."""
    if polling.tool == INPUT:
        return f"session ID {polling.args.get('session_id')}"
    return f"cell ID {polling.args.get('cell_id')}" if polling.tool == WAIT else None


def usage(reported: Any) -> Usage | None:
    """Codex counts the cached tokens as input too."""
    if not isinstance(reported, dict):
        return None
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    sent, output, read, written = (
        max(0, n) if isinstance(n := reported.get(name), int) else 0 for name in names
    )
    return Usage(max(0, sent - read - written), output, read, written)
