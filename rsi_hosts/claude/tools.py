"""Claude Code's tool calls, results and usage, which look the same in its events and in its sessions."""

import re
from typing import Any

from msgspec import Struct

from rsi_core.trajectory import EditProblem, ToolCall, ToolKind, ToolResult, Usage

_KINDS: dict[str, ToolKind] = {"Bash": "shell", "Read": "read", "Write": "write"}
_KINDS |= dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), "edit")
_KINDS |= dict.fromkeys(("Grep", "Glob", "LS"), "search")
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
_TEXT_ARGUMENTS = ("old_string", "new_string", "content", "new_source")
_EXIT_CODE = re.compile(r"Exit code (\d+)")
_TIMED_OUT = re.compile(r"(?:Exit code \d+\n)?Command timed out after ")
_ERROR_TAGS = re.compile(r"\A<tool_use_error>|</tool_use_error>\s*\Z")
_DECLINED = re.compile(r"The user doesn't want to |Permission for this tool use was denied")
# A call that a rule or a hook has forbidden counts too, so that no draft teaches a way round it.
# So does a subagent whose provider has failed, which says nothing about the project.
_ABORTED = re.compile(
    r"(?:Exit code \d+\n)?\[Request interrupted by user|Interrupted by user|Sibling tool call errored|Cancelled: "
    r"|Permission (?:to use |for this action )|Claude requested permissions? to |This \w+ requires approval"
    r"|Agent terminated early due to an API error|(?:PreToolUse:\S+ hook|Hook PreToolUse:\S+ denied)"
)
_USERS_REASON = re.compile(r"[Tt]he user said:\n(.*?)(?:\n\nNote: The user's next message.*)?\Z", re.S)
_REMARKS = re.compile(
    r"Exit code \d+|\(\w+ completed with no output\)|</?(?:system-reminder|persisted-output)>"
    r"|Output too large \(.*|Preview \(first .*|\.\.\. \[\d+ \w+ truncated\] \.\.\.|Shell cwd was reset to .*"
)
_SAVED_TO_FILE = re.compile(r"<persisted-output>\s*(Output too large \([^)]*\))")
# Earlier versions cut the end off in place of saving it.
_CUT_OFF = re.compile(r"\n\.\.\. \[(\d+ lines truncated)\] \.\.\.\Z")
_EDIT_PROBLEMS: dict[EditProblem, re.Pattern[str]] = {
    "old text does not match": re.compile(r"String to replace not found"),
    "old text is not unique": re.compile(r"Found \d+ matches of the string to replace"),
    "file was not read first": re.compile(r"File has (?:not been read yet|been (?:unexpectedly )?modified)"),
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
    elif found.kind in ("edit", "write") and (
        texts := [args[name] for name in _TEXT_ARGUMENTS if name in args]
    ):
        # With the names of their arguments, all edits would share most of their words.
        found.body, found.options = "\n".join(map(str, [*found.paths, *texts])), None
    elif block.name == "Skill" and args.get("skill"):
        found.skills = (str(args["skill"]).removeprefix("/"),)
    return found


def result(block: Block) -> ToolResult:
    """A result does not name its tool, so only its text says what kind it is."""
    output = text(block.content)
    found = ToolResult(block.tool_use_id, output, bool(block.is_error), remarks=_REMARKS)
    if found.failed:
        found.output = output = _ERROR_TAGS.sub("", output)
        found.exit_code = int(code[1]) if (code := _EXIT_CODE.match(output)) else None
        found.declined, found.timed_out = bool(_DECLINED.match(output)), bool(_TIMED_OUT.match(output))
        found.aborted = found.declined or bool(_ABORTED.match(output))
        found.edit_problem = next((name for name, said in _EDIT_PROBLEMS.items() if said.match(output)), None)
    elif notice := _SAVED_TO_FILE.match(output) or _CUT_OFF.search(output[-100:]):
        found.truncation = notice[1]
    return found


def users_reason(found: ToolResult) -> str | None:
    """What the user typed when declining the call."""
    said = _USERS_REASON.search(found.output) if found.declined else None
    return said[1] if said else None


def text(content: Any) -> str:
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and part.get("text"))


def tokens(reported: Any) -> int:
    return min(reported, 2**31 - 1) if isinstance(reported, int) and reported > 0 else 0


def usage(reported: dict[str, Any]) -> Usage:
    return Usage(
        input=tokens(reported.get("input_tokens")),
        output=tokens(reported.get("output_tokens")),
        cache_read=tokens(reported.get("cache_read_input_tokens")),
        cache_write=tokens(reported.get("cache_creation_input_tokens")),
    )
