"""The events that Claude Code prints with `--output-format stream-json`."""

from typing import Any

import msgspec

from rsi_core.text import plain
from rsi_core.trajectory import StopReason, Usage
from rsi_hosts.claude import tools
from rsi_hosts.events import Events


class ClaudeEvents(Events):
    redundant = frozenset({"stream_event", "tool_progress"})

    def __init__(self) -> None:
        super().__init__()
        # The id of the latest reply, which comes as one event for each of its blocks.
        self._reply: str | None = None

    def read(self, event: dict[str, Any]) -> Usage | None:
        match event:
            case {"type": "assistant" | "user", "parent_tool_use_id": str()}:
                pass
            case {"type": "assistant", "error": str(error), "message": {"content": content}}:
                self._fail(tools.text(content), cut=error == "max_output_tokens")
            case {"type": "assistant", "message": {"id": str(reply), "content": list(content)}}:
                self._add_blocks(reply, msgspec.convert(content, list[tools.Block]))
            case {"type": "user", "message": {"content": list(content)}}:
                for block in msgspec.convert(content, list[tools.Block]):
                    if block.type == "tool_result":
                        self.trajectory.add_result(tools.result(block))
            case {"type": "result"}:
                return self._end(event)
        return None

    def _add_blocks(self, reply: str, blocks: list[tools.Block]) -> None:
        trajectory = self.trajectory
        if reply != self._reply:
            self._reply = reply
            trajectory.add_message("", None)
        for block in blocks:
            if block.type == "tool_use":
                trajectory.stop_reason = "tool_calls"
                trajectory.add_call(tools.call(block))
            elif block.type == "text":
                trajectory.answer = "\n".join(filter(None, [trajectory.answer, plain(block.text)]))

    def _fail(self, said: str, cut: bool) -> None:
        reason: StopReason = "length" if cut else "error"
        self.trajectory.stop_reason, self.trajectory.error = reason, None if cut else said

    def _end(self, event: dict[str, Any]) -> Usage:
        trajectory = self.trajectory
        # A provider's error has the subtype `success` too.
        if not event.get("is_error"):
            trajectory.stop_reason = "stop"
        elif trajectory.stop_reason != "length":
            self._fail(str(event.get("result") or event.get("errors") or event.get("subtype")), cut=False)
        trajectory.settled = True
        return tools.usage(event["usage"])


EVENTS = ClaudeEvents
