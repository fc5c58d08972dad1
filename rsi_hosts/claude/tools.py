"""Claude Code's tool calls, results and usage, which look the same in its events and in its sessions."""

import re
from typing import Any

from msgspec import Struct

from rsi_core.trajectory import EditProblem, ToolCall, ToolKind, ToolResult, Usage

_KINDS: dict[str, ToolKind] = {"Bash": "shell", "Read": "read", "Write": "write"}
_KINDS |= dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), "edit")
_KINDS |= dict.fromkeys(("Grep", "Glob", "LS"), "search")
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
_EXIT_CODE = re.compile(r"Exit code (\d+)")
_ERROR_TAGS = re.compile(r"</?tool_use_error>")
_ABORTED = re.compile(r"\[Request interrupted by user|The user doesn't want to ")
_REMARKS = re.compile(
    r"Exit code \d+|\(\w+ completed with no output\)|</?(?:system-reminder|persisted-output)>"
)
_OUTPUT_CUT = re.compile(r"<persisted-output>\s*(Output too large \([^)]*\))")
_EDIT_PROBLEMS: dict[EditProblem, re.Pattern[str]] = {
    "old text does not match": re.compile(r"String to replace not found"),
    "old text is not unique": re.compile(r"Found \d+ matches of the string to replace"),
}


class Block(Struct, gc=False):
    """A part of a message: text, a call or a result."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = {}
    tool_use_id: str = ""
    content: Any = ""
    is_error: bool | None = None


def call(block: Block) -> ToolCall:
    args = block.input if isinstance(block.input, dict) else {"input": str(block.input)}
    found = ToolCall(block.id, block.name, _KINDS.get(block.name, "other"), args)
    if found.kind == "shell":
        found.command = str(args.get("command") or "")
        return found
    found.options = args.copy()
    if name := next((name for name in _PATH_ARGUMENTS if args.get(name)), None):
        found.paths = (str(found.options.pop(name)),)
    if found.kind == "search":
        found.pattern = str(args.get("pattern") or "")
    if block.name == "Skill" and args.get("skill"):
        found.skills = (str(args["skill"]).removeprefix("/"),)
    return found


def result(block: Block) -> ToolResult:
    """A result does not name its tool, so only its text says what kind it is."""
    output = text(block.content)
    found = ToolResult(block.tool_use_id, output, bool(block.is_error), remarks=_REMARKS)
    if found.failed:
        found.output = output = _ERROR_TAGS.sub("", output)
        found.exit_code = int(code[1]) if (code := _EXIT_CODE.match(output)) else None
        found.aborted = bool(_ABORTED.match(output))
        found.edit_problem = next((name for name, said in _EDIT_PROBLEMS.items() if said.match(output)), None)
    elif notice := _OUTPUT_CUT.match(output):
        found.truncation = notice[1]
    return found


def text(content: Any) -> str:
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))


def usage(reported: dict[str, Any]) -> Usage:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    tokens = [max(0, int(reported.get(name) or 0)) for name in names]
    return Usage(tokens[0], tokens[1], tokens[2], tokens[3])
