"""What an agent did, in terms that belong to no host. Each host's adapters translate its own formats into these."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from rsi_core.text import fenced, plain

BYTES_PER_TOKEN = 3

# An `edit` changes part of a file, and a `write` makes or replaces a whole one.
ToolKind = Literal["shell", "read", "edit", "write", "search", "other"]
# These words are part of stored friction keys.
EditProblem = Literal[
    "old text does not match", "old text is not unique", "file tag is stale", "file was not read first"
]
StopReason = Literal["stop", "tool_calls", "length", "error", "aborted"]
NO_REMARKS = re.compile("")
_SKILL_FILE = re.compile(r"(?<![^/\s\"'])([^/\s\"']+)/SKILL\.md")


def skills_named(text: str) -> list[str]:
    """The skills whose files the text names."""
    return _SKILL_FILE.findall(text) if "/SKILL.md" in text else []


@dataclass(frozen=True)
class Usage:
    """One model call. `input` leaves out the cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    usd: float = 0
    estimated: bool = False


class ToolCall(Struct, gc=False):
    id: str
    # The host's own name and arguments. They are shown and compared, but never interpreted.
    tool: str
    kind: ToolKind = "other"
    args: dict[str, Any] = {}
    command: str = ""
    pattern: str = ""
    paths: Sequence[str] = ()
    # Free text that the tool takes in place of named arguments, such as a patch.
    body: str = ""
    # The arguments other than the path, for a call with neither a command nor a body.
    options: dict[str, Any] | None = None
    # The skills that the call loads by name, without giving the path of their files.
    skills: Sequence[str] = ()

    @property
    def summary(self) -> str:
        """What the call is about."""
        subject = self.command or self.pattern or ", ".join(self.paths)
        return plain(subject or json.dumps(self.args, ensure_ascii=False))

    @property
    def loaded_skills(self) -> list[str]:
        """By name or by path. A call that changes a skill does not load it."""
        if self.kind in ("edit", "write"):
            return []
        return [*self.skills, *skills_named(" ".join([self.command or self.body, *self.paths]))]

    @property
    def text(self) -> str:
        """All of the call's arguments."""
        if self.command or self.body:
            return self.command or self.body
        options = json.dumps(self.options, ensure_ascii=False) if self.options else ""
        return " ".join([*self.paths, options]).strip()


class ToolResult(Struct, gc=False):
    call_id: str
    # As the agent saw it, with any remarks of the host.
    output: str
    failed: bool = False
    # If the host names the tool again in the result. They are used when the call itself was not recorded.
    tool: str = ""
    kind: ToolKind = "other"
    # The host's notice, if a size limit kept some of the output from the agent. Paging through a file is no such case.
    truncation: str | None = None
    exit_code: int | None = None
    # Whether the user or the host cancelled the call.
    aborted: bool = False
    # Whether the user, when asked, refused to let the call run. Such a call is also aborted.
    declined: bool = False
    # Whether the host ended the call because it took too long.
    timed_out: bool = False
    # Whether a search failed only because nothing matched.
    no_match: bool = False
    edit_problem: EditProblem | None = None
    # Whether the host has not recorded how a command ended, so that only its output can show a failure.
    exit_unknown: bool = False
    # None if the host does not record it.
    seconds: float | None = None
    # Matches a whole line that the host adds to the output, such as the one with the exit code.
    remarks: re.Pattern[str] = NO_REMARKS


@dataclass
class Action:
    """A tool call in a trajectory."""

    number: int
    call: ToolCall
    # What the agent said just before.
    said: str = ""
    # None until the tool returns.
    result: ToolResult | None = None

    @property
    def output(self) -> str:
        return self.result.output if self.result else ""

    @property
    def remarks(self) -> re.Pattern[str]:
        return self.result.remarks if self.result else NO_REMARKS

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result.failed


@dataclass
class Trajectory:
    actions: list[Action] = field(default_factory=list)
    turns: int = 0
    usd: float = 0
    # The agent's last message: its text, why it ended, and the provider's error if there was one.
    answer: str = ""
    stop_reason: StopReason | None = None
    error: str | None = None
    # Whether the host has said that the run is over.
    settled: bool = False
    # What the provider has reported so far of a model call that is still streaming.
    streaming: Usage | None = None
    running: dict[str, Action] = field(default_factory=dict)

    def add_message(self, text: str, stop_reason: StopReason | None, error: str | None = None) -> None:
        self.streaming, self.answer, self.stop_reason, self.error = None, text, stop_reason, error
        self.turns += stop_reason not in ("error", "aborted")

    def add_call(self, call: ToolCall) -> None:
        said = "" if self.actions and self.actions[-1].said == self.answer else self.answer
        self.running[call.id] = Action(len(self.actions) + 1, call, said)
        self.actions.append(self.running[call.id])

    def add_result(self, result: ToolResult) -> None:
        self.running.pop(result.call_id).result = result

    def transcript(self) -> str:
        """The whole trajectory as Markdown."""
        blocks = []
        for action in self.actions:
            blocks += [
                action.said,
                f"## Step {action.number}: {action.call.tool}{' (error)' if action.failed else ''}",
                fenced(plain(json.dumps(action.call.args, ensure_ascii=False, indent=1)), "json"),
                fenced(action.output) if action.result else "The call never returned.",
            ]
        blocks += ["## Last message", self.answer, plain(self.error or "")]
        return "\n\n".join(filter(None, blocks)) + "\n"
