"""What an agent did, read from the JSON events that its host prints."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from rsi_core.text import fenced, plain

# Each repeats the part of a message that has streamed so far, or all messages once more.
_REDUNDANT = frozenset(
    {
        "message_start",
        "message_update",
        "tool_execution_update",
        "tool_stream_update",
        "turn_end",
        "agent_end",
    }
)
# omp's `edit` takes one patch, in which a heading names each file.
_PATCHED = re.compile(r"^(?:\[(.+)#\w+\]|\*\*\* (?:Add|Update|Delete) File: (.+))$", re.M)
# omp ends each command's output with this, so that no two would be alike.
_WALL_TIME = re.compile(r"\n*^Wall time: [\d.]+ seconds$", re.M)
BYTES_PER_TOKEN = 3
_EXIT_CODE = re.compile(r"exited with code (\d+)\s*$")


@dataclass(frozen=True)
class Usage:
    """One model call. `input` leaves out the cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    usd: float = 0
    estimated: bool = False


@dataclass
class ToolCall:
    step: int
    tool: str
    args: dict[str, Any]
    # What the agent said just before.
    said: str
    # None while the tool runs.
    output: str | None = None
    failed: bool = False

    @property
    def summary(self) -> str:
        main = self.args.get("command") or self.args.get("pattern") or self.args.get("path")
        if not main and self.tool == "edit":
            main = ", ".join(dict.fromkeys(map("".join, _PATCHED.findall(str(self.args.get("input"))))))
        return plain(str(main or json.dumps(self.args, ensure_ascii=False)))

    @property
    def exit_code(self) -> int | None:
        found = _EXIT_CODE.search((self.output or "")[-200:])
        return int(found[1]) if found else None


@dataclass
class Trajectory:
    calls: list[ToolCall] = field(default_factory=list)
    turns: int = 0
    usd: float = 0
    # The last assistant message: its text, why it ended, and the provider's error if there was one.
    answer: str = ""
    stop_reason: str | None = None
    error: str | None = None
    settled: bool = False
    # What the provider has reported so far of a call that is still streaming.
    streaming: Usage | None = None
    # The events worth storing, as they were printed.
    raw: bytearray = field(default_factory=bytearray)
    _running: dict[str, ToolCall] = field(default_factory=dict)

    @property
    def in_tool(self) -> bool:
        return bool(self._running)

    def feed(self, line: bytes) -> Usage | None:
        """Take one line of output. Returns the usage of the model call that it ends, if it ends one."""
        try:
            event = json.loads(line)
            if event["type"] not in _REDUNDANT:
                self.raw += line
            usage = self._read(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # Extensions and the agent's own commands can print here too.
            return None
        if usage:
            self.usd += usage.usd
        return usage

    def _read(self, event: dict[str, Any]) -> Usage | None:
        match event:
            case {"type": "message_update", "usage": dict(usage)}:
                self.streaming = _usage(usage, estimated=True)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                message = event["message"]
                self.streaming, self.answer = None, _text(message)
                self.stop_reason, self.error = message.get("stopReason"), message.get("errorMessage")
                self.turns += self.stop_reason not in ("error", "aborted")
                return _usage(message["usage"])
            case {"type": "compaction_end", "result": {"usage": dict(usage)}}:
                return _usage(usage)
            case {
                "type": "auto_compaction_end",
                "result": {"tokensBefore": int(read), "summary": str(summary)},
            }:
                # omp does not say what this call used.
                return _usage({"input": read, "output": len(summary) // BYTES_PER_TOKEN}, estimated=True)
            case {"type": "tool_execution_start", "toolCallId": str(key), "toolName": str(tool)}:
                args = event["args"] if isinstance(event.get("args"), dict) else {}
                said = "" if self.calls and self.calls[-1].said == self.answer else self.answer
                self._running[key] = ToolCall(len(self.calls) + 1, tool, args, said)
                self.calls.append(self._running[key])
            case {"type": "tool_execution_end", "toolCallId": str(key)}:
                call = self._running.pop(key)
                call.output, call.failed = (
                    _WALL_TIME.sub("", _text(event["result"])),
                    bool(event.get("isError")),
                )
                # The sum over omp's subagents, each of which is also listed.
                if call.tool == "task" and (spent := event["result"].get("details", {}).get("usage")):
                    return _usage(spent)
            case {"type": "agent_settled"} | {"type": "agent_end", "isTerminal": True}:
                self.settled = True
        return None

    @classmethod
    def parse(cls, raw: bytes) -> "Trajectory":
        transcript = cls()
        for line in raw.split(b"\n"):
            transcript.feed(line + b"\n")
        return transcript

    def markdown(self) -> str:
        blocks = []
        for call in self.calls:
            blocks += [
                call.said,
                f"## Step {call.step}: {call.tool}{' (error)' if call.failed else ''}",
                fenced(plain(json.dumps(call.args, ensure_ascii=False, indent=1)), "json"),
                "The call never returned." if call.output is None else fenced(call.output),
            ]
        blocks += ["## Last message", self.answer, plain(str(self.error or ""))]
        return "\n\n".join(filter(None, blocks)) + "\n"


def _text(message: dict[Any, Any]) -> str:
    return plain("\n".join(part["text"] for part in message["content"] if part.get("type") == "text"))


def _usage(reported: dict[str, Any], estimated: bool = False) -> Usage:
    def amount(value: Any) -> float:
        return min(float(value), 2**31 - 1) if value and math.isfinite(value) and value > 0 else 0

    tokens = [int(amount(reported.get(key))) for key in ("input", "output", "cacheRead", "cacheWrite")]
    usd = amount(reported.get("cost", {}).get("total"))
    return Usage(tokens[0], tokens[1], tokens[2], tokens[3], usd, estimated)
