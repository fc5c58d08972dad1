"""What a run of Codex prints: the events of `codex exec --json`, and the lines of its session file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from rsi_core.text import plain
from rsi_core.trajectory import ToolCall, Usage
from rsi_hosts.codex import tools
from rsi_hosts.codex.lines import Line
from rsi_hosts.codex.translation import Translator
from rsi_hosts.events import Events
from rsi_hosts.protocol import Launch

_FOLLOW = Path(__file__).with_name("follow.py")
# How each of Codex's two sets of tools for subagents tells the main agent that one has failed.
_SUBAGENT_FAILED = re.compile(
    r"Message Type: FINAL_ANSWER\n(?:.+\n){2}Payload:\nAgent errored: (.*)"
    r'|<subagent_notification>\s*\{[^{]*"status":\{"errored":"(.*)"\}'
)


def following(launch: Launch, python: Sequence[str], agent_folder: str) -> Launch:
    """Makes a launch of `codex exec --json` print all that `CodexEvents` needs. It must not be `--ephemeral`.

    `agent_folder` is its `CODEX_HOME`, as the agent sees it.
    """
    argv = [*python, str(_FOLLOW), f"{agent_folder}/sessions", *launch.argv]
    return replace(launch, argv=argv, reads=[*launch.reads, _FOLLOW])


class CodexEvents(Events):
    redundant = frozenset(
        {"session_meta", "world_state", "compacted", "item.started", "item.updated", "item.completed"}
    )

    def __init__(self) -> None:
        super().__init__()
        self._translator = Translator()
        # Whether the latest line belongs to a reply of the model, which comes as one line for each of its parts.
        self._is_replying = False
        # How many of the last actions stand only until Codex says what their scripts really did.
        self._guessed = 0

    def read(self, event: dict[str, Any]) -> Usage | None:
        trajectory = self.trajectory
        if trajectory.stop_reason == "error":
            return None
        match event:
            case {"type": "turn.completed"}:
                trajectory.stop_reason, trajectory.settled = "stop", True
                # A model may end its turn without a word.
                trajectory.turns = trajectory.turns or 1
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                # Events and items of the type `error` are only warnings, after which Codex may well go on.
                is_cut = message.endswith("reason: max_output_tokens")
                trajectory.stop_reason, trajectory.error = ("length", None) if is_cut else ("error", message)
                trajectory.settled = True
            case {
                "payload": {"type": "agent_message", "content": said} | {"role": "user", "content": said}
            } if failed := _SUBAGENT_FAILED.match(tools.text(said)):
                # The main agent would go on without it, and end as usual.
                trajectory.error = plain(failed[1] or failed[2] or "")
                trajectory.stop_reason, trajectory.settled = "error", True
            case {"payload": dict()}:
                return self._add(msgspec.convert(event, Line))
        return None

    def _add(self, line: Line) -> Usage | None:
        trajectory, entry = self.trajectory, self._translator.entry(line)
        if entry.role == "agent" and not self._is_replying:
            trajectory.add_message("", None)
        if self._translator.usage or line.kind.endswith("_output"):
            self._is_replying = False
        self._is_replying |= entry.role == "agent"
        if entry.role not in ("agent", "tool"):
            return self._translator.usage
        for _ in range(self._guessed):
            trajectory.running.pop(trajectory.actions.pop().call.id, None)
        guessed = self._translator.in_scripts()
        self._guessed = sum(isinstance(part, ToolCall) for part in guessed)
        for part in (*entry.parts, *guessed):
            if isinstance(part, ToolCall):
                trajectory.add_call(part)
            elif isinstance(part, str):
                trajectory.answer = "\n".join(filter(None, [trajectory.answer, plain(part)]))
            elif part.call_id in trajectory.running:
                trajectory.add_result(msgspec.structs.replace(part, output=plain(part.output)))
        return None


EVENTS = CodexEvents
