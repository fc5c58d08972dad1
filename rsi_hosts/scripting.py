"""What a scripted model can ask of any host. Each host's `scripting` module translates it into calls of its tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True)
class Call:
    name: str
    # Text for a tool that takes free text in place of named arguments.
    args: dict[str, Any] | str
    # The group that the tool was offered in, if any.
    namespace: str | None = None

    @property
    def arguments(self) -> str:
        return self.args if isinstance(self.args, str) else json.dumps(self.args)


@dataclass(frozen=True)
class Turn:
    """An earlier tool call, with the text that came back."""

    name: str
    args: dict[str, Any] | str
    result: str


class Read(NamedTuple):
    path: str


class Run(NamedTuple):
    command: str


class Edit(NamedTuple):
    """Replaces part of a line in a file that has been read. The host refuses it unless just one line holds `old`."""

    path: str
    old: str
    new: str

    def line_in(self, turns: Sequence[Turn]) -> tuple[str, str] | None:
        """The latest result that shows `old`, and the line that does. None unless there is just one such line."""
        shown = next((turn.result for turn in reversed(turns) if self.old in turn.result), "")
        lines = [line for line in shown.splitlines() if self.old in line]
        return (shown, lines[0]) if len(lines) == 1 else None


class LoadSkill(NamedTuple):
    name: str
    # Of its SKILL.md. It may be empty for a skill that the host lists by name alone.
    path: str


ToolUse = Read | Run | Edit | LoadSkill


class Asked(Protocol):
    """A request to the model."""

    @property
    def system(self) -> str: ...
    @property
    def tools(self) -> Sequence[str]: ...
    @property
    def turns(self) -> Sequence[Turn]: ...


class Scripting(Protocol):
    """`scripting.SCRIPTING`."""

    def has_sent(self, request: Asked) -> bool:
        """Whether a request is of this host. The default host is asked last."""

    def call(self, use: ToolUse, request: Asked) -> Call: ...

    def skills(self, request: Asked) -> dict[LoadSkill, str]:
        """The skills that the request lists, each with its description if the host shows that."""
