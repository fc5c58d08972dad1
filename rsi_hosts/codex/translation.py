"""Turns the lines of one session file into entries, for a recorded session and for a running agent alike.

Codex can tell of one call in several lines. A slow command is polled until it ends, and counts once. A script
counts as the calls that it made, and as a call of its own only if it made none or if it failed.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from msgspec import structs

from rsi_core.evidence.sessions.entries import Entry, moment
from rsi_core.trajectory import ToolCall, ToolResult, Usage
from rsi_hosts.codex import lines, scripts, tools
from rsi_hosts.codex.lines import Item, Line, Payload

Parts = list[str | ToolCall | ToolResult]
Done = tuple[ToolCall, ToolResult]
# Codex attaches a skill that a prompt names in this way.
_INVOKED = re.compile(r"\$([\w-]+)")
# Codex's editors and apps put the open files and the like before what the user has typed.
_BEFORE_REQUEST = re.compile(r".*^## My request(?: for Codex)?:\s*", re.S | re.M)
# Prompts that Codex or one of its apps wrote, and sent as the user's.
_GENERATED = re.compile(
    r"\s*<([\w-]+)[^>]*>.*</\1>\s*\Z|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below"
    r"|Generate a file named AGENTS\.md|Automation: .*^Automation ID: ",
    re.S | re.M,
)
# A script that catches this error may print it bare, or as a string in JSON.
_PATCH_FAILED = re.compile(
    r'(?:^(?:Error: )?|": ?")((?:apply_patch verification failed|patch rejected)(?s:.*))', re.M
)


@dataclass(eq=False)
class _Open:
    """A call whose result is not complete yet."""

    call: ToolCall
    # When its script began, in seconds since 1970.
    began: float
    # What the agent has been told of it so far.
    result: ToolResult | None = None
    failed: bool = False
    # For a script, the calls that Codex has recorded while it ran.
    recorded: list[Done] = field(default_factory=list)


class Translator:
    def __init__(self, cwd: str = "", *, has_items: bool = True, has_user: bool = True) -> None:
        """`has_items` says whether the format records the commands of scripts. A subagent has no user."""
        self._cwd, self._has_items, self._has_user = cwd, has_items, has_user
        self._open: dict[str, _Open] = {}
        # By their handles, the processes and scripts that outlasted their calls, and the handle that each poll names.
        self._running: dict[str, _Open] = {}
        self._polls: dict[str, str] = {}
        # Commands that outlasted their scripts. They count when their turn ends, unless Codex records them first.
        self._unfinished: list[_Open] = []
        self._counted_until = 0.0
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
                role, parts = "agent", self._call(payload, line.timestamp)
            case "response_item/function_call_output" | "response_item/custom_tool_call_output":
                role, parts = "tool", self._output(payload.call_id or "", tools.text(payload.output))
            case "item/CommandExecution" | "item/FileChange" | "item/McpToolCall":
                role, parts = "tool", self._item(item, payload.started_at_ms)
            case "event_msg/mcp_tool_call_end":
                self._end_mcp_call(payload)
            case "event_msg/task_complete" | "event_msg/turn_complete" | "event_msg/turn_aborted":
                parts = self._end_turn(line.timestamp)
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
        typed = (part for part in parts if role == "user" and isinstance(part, str))
        skills = [name for part in typed for name in _INVOKED.findall(part)]
        return Entry(None, None, line.timestamp, role, parts, skills=skills)

    def in_scripts(self) -> list[ToolCall | ToolResult]:
        """What scripts have done and seem to be doing, which no entry has had yet."""
        found: list[ToolCall | ToolResult] = [each.call for each in self._unfinished]
        for script in self._scripts():
            found += chain(*script.recorded, self._unrecorded(script) or [script.call])
        return found

    def _scripts(self) -> list[_Open]:
        unended = (*self._running.values(), *self._open.values())
        return [each for each in unended if each.call.tool == tools.SCRIPT]

    def _prompt(self, message: str) -> Parts:
        words = _BEFORE_REQUEST.sub("", message, count=1) if message.lstrip().startswith("#") else message
        return [words] if self._has_user and not _GENERATED.match(words) else []

    def _count_tokens(self, info: object) -> None:
        """Older versions have only these lines, which they repeat. A fork also repeats its parent's last one."""
        if isinstance(info, dict) and (total := info.get("total_token_usage")) != self._total:
            self.usage = tools.usage(info.get("last_token_usage")) if self._has_replied else None
            self._total, self._has_replied = total, False

    def _call(self, payload: Payload, timestamp: str) -> Parts:
        name, call_id = payload.name or "local_shell", payload.call_id or ""
        if (payload.namespace or "").startswith("mcp__"):
            name = f"{(payload.namespace or '').removesuffix('__')}__{name}"
        given = payload.input or payload.action or tools.arguments(payload.arguments) or {}
        call = tools.call(call_id, name, given, self._cwd)
        if (handle := tools.handle(call)) and handle in self._running:
            self._polls[call_id] = handle
            return []
        self._open[call_id] = _Open(call, _seconds(timestamp) if name == tools.SCRIPT else 0)
        # Whoever gets a call may change it.
        return [] if name == tools.SCRIPT else [structs.replace(call)]

    def _output(self, call_id: str, output: str) -> Parts:
        known = self._open.pop(call_id, None) or self._running.pop(self._polls.pop(call_id, ""), None)
        if not known:
            return []
        result, handle = tools.result(known.call.id, output)
        result.tool, result.kind = known.call.tool, known.call.kind
        result.failed |= known.failed
        if earlier := known.result:
            result.output = earlier.output + result.output
            result.truncation = result.truncation or earlier.truncation
            result.seconds = (earlier.seconds or 0) + (result.seconds or 0)
        if handle:
            known.result, self._running[handle] = result, known
            return []
        return self._finish(known, result)

    def _finish(self, known: _Open, result: ToolResult) -> Parts:
        if known.call.tool != tools.SCRIPT:
            return [result]
        parts: Parts = []
        for call, own in (*known.recorded, *self._inferred(known, result)):
            parts += [call, own]
        if printed := [own for call, own in known.recorded if call.kind == "shell" and not own.failed]:
            # Codex cuts only what the script prints.
            max(printed, key=lambda own: len(own.output)).truncation = result.truncation
        return parts

    def _inferred(self, script: _Open, result: ToolResult) -> list[Done]:
        """The calls that only the script's text and its output show."""
        calls, error = self._unrecorded(script), result.output.rpartition("Script error:\n")[2]
        named = {call.tool: call for call in scripts.calls(script.call, self._cwd)}
        if tools.PATCH in named and (refusal := _PATCH_FAILED.search(error)):
            return [_failed(named[tools.PATCH], result, refusal[1])]
        if result.failed:
            tool = error.partition(" failed")[0]
            if any(call.tool == tool and own.failed for call, own in script.recorded):
                return []
            culprit = calls[0] if result.aborted and calls else named.get(tool, script.call)
            return [_failed(culprit, result, error)]
        done = []
        for call in calls:
            own = structs.replace(result, call_id=call.id, tool=call.tool, kind=call.kind)
            if call.kind == "shell":
                tools.unwrap(own)
                own.exit_unknown = own.exit_code is None
            if own.exit_unknown and self._has_items:
                self._unfinished.append(_Open(call, script.began, own))
            else:
                done.append((call, own))
        return done

    def _unrecorded(self, script: _Open) -> list[ToolCall]:
        if not (calls := scripts.calls(script.call, self._cwd)):
            return [] if script.recorded else [script.call]
        known = {tools.INPUT, *(call.tool for call, _ in script.recorded)}
        return [call for call in calls if call.tool not in known]

    def _item(self, item: Item, started_at_ms: float | None) -> Parts:
        """The item of a plain call only repeats its result. Those of a script's calls are their only record."""
        if not str(item.id).startswith("exec-"):
            if item.type == "McpToolCall" and (known := self._open.get(str(item.id))):
                known.failed = item.status != "completed"
            return []
        call, result = _recorded(item, self._cwd)
        began, running = started_at_ms / 1000 if started_at_ms else math.inf, self._scripts()
        if script := next((each for each in reversed(running) if each.began <= began), None):
            script.recorded.append((call, result))
            return []
        # Codex records a command when it ends, which may be after its script and even after its turn.
        if began < self._counted_until:
            return []
        if earlier := [each for each in self._unfinished if each.began <= began]:
            self._unfinished.remove(earlier[-1])
        return [call, result]

    def _end_mcp_call(self, payload: Payload) -> None:
        match payload.result:
            case {"Err": _} | {"Ok": {"isError": True}} if payload.call_id in self._open:
                self._open[payload.call_id].failed = True

    def _end_turn(self, timestamp: str) -> Parts:
        """What is left running, such as a server, counts with what it has printed so far."""
        parts: Parts = []
        for known in self._running.values():
            parts += self._finish(known, _left_running(known))
        for script in self._open.values():
            parts += chain(*script.recorded)
        for each in self._unfinished:
            parts += [each.call, _left_running(each)]
            self._counted_until = _seconds(timestamp)
        self._open, self._running, self._polls, self._unfinished = {}, {}, {}, []
        return parts


def _seconds(timestamp: str) -> float:
    return found.timestamp() if (found := moment(timestamp)) else 0


def _left_running(known: _Open) -> ToolResult:
    assert known.result
    return structs.replace(known.result, output=f"{tools.LEFT_RUNNING}\n{known.result.output}")


def _failed(call: ToolCall, script: ToolResult, error: str) -> Done:
    result = structs.replace(
        script, call_id=call.id, tool=call.tool, kind=call.kind, output=error, failed=True
    )
    return call, tools.explained(result)


def _recorded(item: Item, cwd: str) -> Done:
    """A call that a script has made."""
    given: Any
    if item.type == "CommandExecution":
        tool, given = tools.COMMAND, {"cmd": item.command, "workdir": item.cwd}
        output = item.aggregated_output
    elif item.type == "McpToolCall":
        tool, given = f"mcp__{item.server}__{item.tool}", item.arguments or {}
        output = tools.text(item.result) or item.error
    else:
        tool, given, output = tools.PATCH, "\n".join(_patch(item.changes, cwd)), item.stderr
    call, failed = tools.call(str(item.id), tool, given, cwd), item.status != "completed"
    result = ToolResult(call.id, str(output or ""), failed, call.tool, call.kind, exit_code=item.exit_code)
    result.declined = item.status == "declined"
    # Codex kills what still runs when it is interrupted or ends.
    result.aborted = result.declined or (item.exit_code == -1 and item.process_id is not None)
    match item.duration:
        case {"secs": int(seconds), "nanos": int(nanos)}:
            result.seconds = seconds + nanos / 1e9
    return call, result


def _patch(changes: Any, cwd: str) -> Iterator[str]:
    for path, change in changes.items() if isinstance(changes, dict) else ():
        if isinstance(change, dict):
            yield f"*** {str(change.get('type')).capitalize()} File: {tools.relative(path, cwd)}"
            yield str(change.get("unified_diff") or change.get("content") or "")
