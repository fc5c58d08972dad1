"""The events that pi prints with `--mode json`. omp and the fake agent print them too."""

from typing import Any

from rsi_core.text import plain
from rsi_core.trajectory import StopReason, Usage
from rsi_hosts.events import Events
from rsi_hosts.pi_family import tools

_STOP_REASONS: dict[str | None, StopReason] = {
    "stop": "stop",
    "toolUse": "tool_calls",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}


class PiEvents(Events):
    redundant = frozenset(
        {
            "message_start",
            "message_update",
            "tool_execution_update",
            "tool_stream_update",
            "turn_end",
            "agent_end",
        }
    )

    def read(self, event: dict[str, Any]) -> Usage | None:
        trajectory = self.trajectory
        match event:
            case {"type": "message_update", "usage": dict(usage)}:
                trajectory.streaming = tools.usage(usage, estimated=True)
            case {"type": "message_end", "message": {"role": "assistant"}}:
                message = event["message"]
                stop_reason, error = _STOP_REASONS.get(message.get("stopReason")), message.get("errorMessage")
                trajectory.add_message(_text(message), stop_reason, str(error) if error else None)
                return tools.usage(message["usage"])
            case {"type": "compaction_end", "result": {"usage": dict(usage)}}:
                return tools.usage(usage)
            case {"type": "tool_execution_start", "toolCallId": str(key), "toolName": str(tool)}:
                args = event["args"] if isinstance(event.get("args"), dict) else {}
                trajectory.add_call(tools.call(key, tool, args))
            case {"type": "tool_execution_end", "toolCallId": str(key)}:
                tool, output = trajectory.running[key].call.tool, self.output(event["result"])
                trajectory.add_result(tools.result(key, tool, output, bool(event.get("isError"))))
            case {"type": "agent_settled"}:
                trajectory.settled = True
        return None

    def output(self, result: dict[str, Any]) -> str:
        return _text(result)


def _text(message: dict[str, Any]) -> str:
    return plain("\n".join(part["text"] for part in message["content"] if part.get("type") == "text"))


EVENTS = PiEvents
