"""The events that Claude Code prints with `--output-format stream-json`."""

from collections import Counter
from typing import Any

import msgspec

from rsi_core.text import plain
from rsi_core.trajectory import Usage
from rsi_hosts.claude import tools
from rsi_hosts.events import Events

_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeEvents(Events):
    """A subagent's calls are actions too. Only the main agent's replies are turns, and give the answer."""

    redundant = frozenset({"stream_event", "tool_progress"})

    def __init__(self) -> None:
        super().__init__()
        # The id of the latest reply, which comes as one event for each of its blocks.
        self._reply: str | None = None
        # A subagent that ends in the background starts a further round, with an `init` and a `result` of its own.
        self._open_rounds, self._is_waiting = 0, False
        self._tokens: Counter[str] = Counter()

    def read(self, event: dict[str, Any]) -> Usage | None:
        if event["type"] == "result":
            self._end_round(event)
            return self._new_usage(event["modelUsage"])
        if self.trajectory.stop_reason == "error" and self.trajectory.settled:
            return None
        match event:
            case {"type": "system", "subtype": "init"}:
                self._open_rounds += 1
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": list(tasks)}:
                self._is_waiting = any(task["task_type"] == "local_agent" for task in tasks)
            case {"type": "system", "subtype": "task_notification", "failure": {"message": str(message)}}:
                # The provider has failed a subagent. The main agent would go on without it, and end as usual.
                self._fail(message)
            case {"type": "assistant", "parent_tool_use_id": str(), "message": {"content": content}}:
                self._add_calls(_blocks(content))
            case {"type": "assistant", "error": "max_output_tokens"}:
                self.trajectory.stop_reason = "length"
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                # Claude Code's own words. If they are about an error, the result repeats them.
                pass
            case {"type": "assistant", "message": {"id": str(reply), "content": content}}:
                self._add_reply(reply, _blocks(content))
            case {"type": "user", "message": {"content": list(content)}}:
                self._add_results(_blocks(content))
        return None

    def _add_reply(self, reply: str, blocks: list[tools.Block]) -> None:
        trajectory = self.trajectory
        if reply != self._reply:
            self._reply = reply
            trajectory.add_message("", None)
        said = (plain(block.text) for block in blocks if block.type == "text")
        trajectory.answer = "\n".join(filter(None, [trajectory.answer, *said]))
        self._add_calls(blocks)

    def _add_calls(self, blocks: list[tools.Block]) -> None:
        for block in blocks:
            if block.type == "tool_use":
                self.trajectory.add_call(tools.call(block))

    def _add_results(self, blocks: list[tools.Block]) -> None:
        for block in blocks:
            if block.type == "tool_result" and block.tool_use_id in self.trajectory.running:
                result = tools.result(block)
                result.output = plain(result.output)
                self.trajectory.add_result(result)

    def _end_round(self, event: dict[str, Any]) -> None:
        trajectory = self.trajectory
        self._open_rounds -= 1
        if trajectory.stop_reason == "error":
            return
        # A provider's error has the subtype `success` too.
        if not event.get("is_error"):
            trajectory.stop_reason = "stop"
        elif trajectory.stop_reason != "length":
            errors = " ".join(map(str, event.get("errors") or ()))
            self._fail(
                str(event.get("result") or errors or event.get("subtype")), event.get("api_error_status")
            )
        trajectory.settled |= bool(event.get("is_error")) or (self._open_rounds <= 0 and not self._is_waiting)

    def _fail(self, said: str, status: int | None = None) -> None:
        """The status comes first, since Claude Code's own wording may hide it."""
        trajectory = self.trajectory
        trajectory.error = plain(f"{status} {said}" if status and str(status) not in said[:40] else said)
        trajectory.stop_reason, trajectory.settled = "error", True

    def _new_usage(self, by_model: dict[str, dict[str, Any]]) -> Usage | None:
        """Each result states the totals so far, with those of subagents. Its own `usage` leaves those out."""
        total = Counter(
            {name: sum(tools.tokens(one.get(name)) for one in by_model.values()) for name in _TOKENS}
        )
        new, self._tokens = total - self._tokens, total
        sent, output, read, written = (new[name] for name in _TOKENS)
        return Usage(sent, output, read, written) if new else None


def _blocks(content: Any) -> list[tools.Block]:
    return msgspec.convert(content, list[tools.Block])


EVENTS = ClaudeEvents
