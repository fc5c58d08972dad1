"""Turns the lines of one session file into entries, for a recorded session and for a running agent alike.

Codex can tell of one call in several lines. A slow command is polled until it ends, and counts once. A script
counts as the calls that it made, and as a call of its own only if it made none or if it failed.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from msgspec import structs

from rsi_core.evidence.sessions.entries import Entry
from rsi_core.trajectory import ToolCall, ToolResult, Usage
from rsi_hosts.codex import lines, scripts, tools
from rsi_hosts.codex.lines import Item, Line, Payload

Parts = list[str | ToolCall | ToolResult]
# Codex's editors and apps put the open files and the like before what the user has typed.
_BEFORE_REQUEST = re.compile(r".*^## My request(?: for Codex)?:\s*", re.S | re.M)
# Prompts that Codex or one of its apps wrote, and sent as the user's.
_GENERATED = re.compile(
    r"\s*<([\w-]+)[^>]*>.*</\1>\s*\Z|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below"
    r"|Generate a file named AGENTS\.md|Automation: .*^Automation ID: ",
    re.S | re.M,
)
_PATCH_FAILED = re.compile(r"apply_patch |patch rejected")


@dataclass
class _Open:
    """A call whose result is not complete yet."""

    call: ToolCall
    # What the agent has been told of it so far.
    result: ToolResult | None = None
    failed: bool = False
    # For a script, the tools whose calls Codex has recorded while it ran.
    recorded: set[str] = field(default_factory=set)


class Translator:
    def __init__(self, cwd: str = "", *, has_items: bool = True, has_user: bool = True) -> None:
        """`has_items` says whether the format records the commands of scripts. A subagent has no user."""
        self._cwd, self._has_items, self._has_user = cwd, has_items, has_user
        self._open: dict[str, _Open] = {}
        # By their handles, the processes and scripts that outlasted their calls, and the handle that each poll names.
        self._running: dict[str, _Open] = {}
        self._polls: dict[str, str] = {}
        # Commands that outlasted their scripts, and those of them that were counted when their turn ended.
        self._unfinished: list[tuple[ToolCall, ToolResult]] = []
        self._counted: list[str] = []
        # Whether the model has replied since the last usage, and the session's usage up to then.
        self._has_replied = False
        self._total: object = None
        # The model call that the latest line records.
        self.usage: Usage | None = None

    def entry(self, line: Line) -> Entry:
        role: Literal["user", "agent", "tool"] | None = None
        parts: Parts = []
        payload, item, self.usage = line.payload, line.payload.item or Item(), None
        match kind := line.kind:
            case "response_item/message" if payload.role == "assistant":
                role, parts = "agent", [tools.text(payload.content)]
            case "response_item/message":
                # Codex adds rules, skills and the environment as the user's messages. Real ones are events too.
                pass
            case "event_msg/user_message" | "item/UserMessage":
                role, parts = "user", self._prompt(tools.text(payload.message or item.content))
            case (
                "response_item/function_call"
                | "response_item/custom_tool_call"
                | "response_item/local_shell_call"
            ):
                role, parts = "agent", self._call(payload)
            case "response_item/function_call_output" | "response_item/custom_tool_call_output":
                role, parts = "tool", self._output(payload.call_id or "", tools.text(payload.output))
            case "item/CommandExecution" | "item/FileChange" | "item/McpToolCall":
                role, parts = "tool", self._item(item)
            case "event_msg/mcp_tool_call_end":
                self._end_mcp_call(payload)
            case "event_msg/task_complete" | "event_msg/turn_complete" | "event_msg/turn_aborted":
                parts = self._end_turn()
                role = "tool" if parts else None
            case (
                "response_item/reasoning"
                | "response_item/web_search_call"
                | "response_item/tool_search_call"
                | "response_item/image_generation_call"
            ):
                self._has_replied = True
            case "turn_context":
                self._cwd = str(payload.cwd or self._cwd)
            case "token_usage_record":
                self.usage, self._has_replied = tools.usage(payload.usage), False
            case "event_msg/token_count":
                self._count_tokens(payload.info)
            case _ if kind not in lines.UNNEEDED:
                return Entry(None, None, unknown=kind)
        self._has_replied |= role == "agent"
        return Entry(None, None, line.timestamp, role, parts)

    def in_scripts(self) -> list[ToolCall]:
        """The calls that scripts seem to be waiting for. No entry has had them yet."""
        found = [call for call, _ in self._unfinished]
        for script in (*self._running.values(), *self._open.values()):
            if script.call.tool == tools.SCRIPT:
                found += self._unrecorded(script) or [script.call]
        return found

    def _prompt(self, message: str) -> Parts:
        words = _BEFORE_REQUEST.sub("", message, count=1) if message.lstrip().startswith("#") else message
        return [words] if self._has_user and not _GENERATED.match(words) else []

    def _count_tokens(self, info: object) -> None:
        """Older versions have only these lines, which they repeat. A fork also repeats its parent's last one."""
        if isinstance(info, dict) and (total := info.get("total_token_usage")) != self._total:
            self.usage = tools.usage(info.get("last_token_usage")) if self._has_replied else None
            self._total, self._has_replied = total, False

    def _call(self, payload: Payload) -> Parts:
        name, call_id = payload.name or "local_shell", payload.call_id or ""
        if (payload.namespace or "").startswith("mcp__"):
            name = f"{(payload.namespace or '').removesuffix('__')}__{name}"
        given = payload.input or payload.action or tools.arguments(payload.arguments) or {}
        call = tools.call(call_id, name, given, self._cwd)
        if (handle := tools.handle(call)) and handle in self._running:
            self._polls[call_id] = handle
            return []
        self._open[call_id] = _Open(call)
        # Whoever gets a call may change it.
        return [] if name == tools.SCRIPT else [structs.replace(call)]

    def _output(self, call_id: str, output: str) -> Parts:
        known = self._open.pop(call_id, None) or self._running.pop(self._polls.pop(call_id, ""), None)
        if not known:
            return []
        result, handle = tools.result(known.call.id, output)
        result.tool, result.kind, result.failed = (
            known.call.tool,
            known.call.kind,
            result.failed or known.failed,
        )
        if earlier := known.result:
            result.output, result.truncation = (
                earlier.output + result.output,
                result.truncation or earlier.truncation,
            )
            result.seconds = (earlier.seconds or 0) + (result.seconds or 0)
        if handle:
            known.result, self._running[handle] = result, known
            return []
        return self._finish(known, result)

    def _finish(self, known: _Open, result: ToolResult) -> Parts:
        if known.call.tool != tools.SCRIPT:
            return [result]
        if result.failed:
            return self._failed_script(known, result)
        parts: Parts = []
        for call in self._unrecorded(known):
            own = structs.replace(result, call_id=call.id, tool=call.tool, kind=call.kind)
            if call.kind == "shell":
                tools.unwrap(own)
            if call.kind == "shell" and self._has_items and own.exit_code is None:
                self._unfinished.append((call, own))
            else:
                parts += [call, own]
        return parts

    def _unrecorded(self, script: _Open) -> list[ToolCall]:
        if not (calls := scripts.calls(script.call, self._cwd)):
            return [] if script.recorded else [script.call]
        return [call for call in calls if call.tool not in script.recorded and call.tool != tools.INPUT]

    def _failed_script(self, script: _Open, result: ToolResult) -> Parts:
        call, error = script.call, result.output.rpartition("Script error:\n")[2]
        if _PATCH_FAILED.match(error):
            patches = (each for each in scripts.calls(call, self._cwd) if each.tool == tools.PATCH)
            call = next(patches, call)
        elif result.aborted:
            call = next(iter(self._unrecorded(script)), call)
        result.call_id, result.tool, result.kind, result.output = call.id, call.tool, call.kind, error
        return [call, tools.explained(result)]

    def _item(self, item: Item) -> Parts:
        """The item of a plain call only repeats its result. Those of a script's calls are their only record."""
        call_id, failed = str(item.id), item.status != "completed" or bool(item.exit_code)
        if not call_id.startswith("exec-"):
            if item.type == "McpToolCall" and call_id in self._open:
                self._open[call_id].failed = failed
            return []
        call, output = _recorded_call(item, self._cwd)
        if item.type == "CommandExecution" and self._was_counted(call.command):
            return []
        for script in (*self._running.values(), *self._open.values()):
            script.recorded.add(call.tool)
        result = ToolResult(call_id, output, failed, call.tool, call.kind, exit_code=item.exit_code)
        result.aborted = item.status == "declined"
        match item.duration:
            case {"secs": int(seconds), "nanos": int(nanos)}:
                result.seconds = seconds + nanos / 1e9
        return [call, tools.explained(result)]

    def _was_counted(self, command: str) -> bool:
        """Codex records a command when it ends, which may be after its script and even after its turn."""
        if unfinished := next((pair for pair in self._unfinished if command in pair[0].command), None):
            self._unfinished.remove(unfinished)
        elif command in self._counted:
            self._counted.remove(command)
            return True
        return False

    def _end_mcp_call(self, payload: Payload) -> None:
        match payload.result:
            case {"Err": _} | {"Ok": {"isError": True}} if payload.call_id in self._open:
                self._open[payload.call_id].failed = True

    def _end_turn(self) -> Parts:
        """What is left running, such as a server, counts with what it has printed so far."""
        parts: Parts = []
        for known in self._running.values():
            parts += self._finish(known, known.result) if known.result else []
        for call, result in self._unfinished:
            self._counted.append(call.command)
            parts += [call, result]
        self._open, self._running, self._polls, self._unfinished = {}, {}, {}, []
        return parts


def _recorded_call(item: Item, cwd: str) -> tuple[ToolCall, str]:
    """A call that a script has made, and its output."""
    call_id = str(item.id)
    if item.type == "CommandExecution":
        call = tools.call(call_id, tools.COMMAND, {"cmd": item.command, "workdir": item.cwd}, cwd)
        return call, str(item.formatted_output or item.aggregated_output or "")
    if item.type == "McpToolCall":
        call = tools.call(call_id, f"mcp__{item.server}__{item.tool}", item.arguments or {}, cwd)
        return call, tools.text(item.result) or str(item.error or "")
    patch = []
    for path, change in item.changes.items() if isinstance(item.changes, dict) else ():
        match change:
            case {"type": str(action)}:
                text = change.get("unified_diff") or change.get("content") or ""
                patch += [f"*** {action.capitalize()} File: {tools.relative(path, cwd)}", str(text)]
    return tools.call(call_id, tools.PATCH, "\n".join(patch), cwd), str(item.stderr or "")
