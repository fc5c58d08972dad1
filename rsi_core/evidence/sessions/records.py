"""What is kept of recorded sessions. Every text in these is a short, masked excerpt."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct
from pydantic import AfterValidator, AwareDatetime

from rsi_core.harness.layout import Component
from rsi_core.missions.lesson import Lesson
from rsi_core.record import Record
from rsi_core.text import count
from rsi_core.trajectory import ToolKind

# Its guards are slow to import, and every command that submits a run imports this module.
if TYPE_CHECKING:
    from rsi_core.harness.delta import Edit

Kind = Literal["error", "size", "overlong", "correction"]
# Keys and aims have this name for every host's shell, since a command that fails on one host fails on all.
SHELL = "bash"
# Findings from the first release name each tool but not its kind.
_RELEASED_KINDS: dict[str, ToolKind] = {"bash": "shell", "read": "read", "edit": "edit", "write": "write"}
_RELEASED_KINDS |= dict.fromkeys(("grep", "find", "glob", "ls"), "search")


@dataclass(slots=True)
class Incident:
    """One moment at which a session went badly. It is a dataclass so that both msgspec and pydantic can store it."""

    kind: Kind
    # Incidents of the same trouble have the same key, in any session.
    key: str
    tool: str
    session: str
    at: Annotated[datetime, AwareDatetime]
    # The call's arguments, and what the tool or the user answered.
    call: str
    said: str
    # The call that then succeeded.
    fix: str | None = None
    seconds: float = 0
    # The call that prepared the fix: a read before an edit, or an install before the same command.
    between: str | None = None
    # For a correction, the part that is a standing instruction, if any is.
    rule: str | None = None
    # A session keeps a few incidents of each key. The last of them also counts the rest.
    times: int = 1
    tool_kind: ToolKind = "other"
    # The file that the call named.
    path: str = ""
    # False where the call succeeded, and only its output was truncated.
    failed: bool = True

    @property
    def cause(self) -> str:
        """An error's key, without the name of the tool."""
        return self.key.partition(": ")[2]


def keyed_tool(tool: str, kind: ToolKind) -> str:
    return SHELL if kind == "shell" else tool


def _upgraded(incident: Incident) -> Incident:
    if incident.tool_kind != "other" or incident.tool not in _RELEASED_KINDS:
        return incident
    return replace(incident, tool_kind=_RELEASED_KINDS[incident.tool], path=incident.call.partition(" {")[0])


class Tally(Struct, frozen=True, array_like=True, gc=False):
    results: int = 0
    errors: int = 0


class Session(Struct, frozen=True, array_like=True, gc=False):
    """One session's summary. It stays on the user's machine, and is compact because commands load all of them."""

    id: str
    host: str
    started: datetime
    tools: dict[str, Tally]
    incidents: list[Incident]
    # How many prompts led the agent to use a tool.
    turns: int = 0
    # The key of each standing instruction that the user gave after the agent had acted, even if it is no incident.
    instructions: list[str] = []
    # How many lines of each unknown kind its files have.
    skipped: dict[str, int] = {}
    # The results of all its tools that run a shell command.
    commands: int = 0
    # The `key_of` the name of each skill that was loaded. A word of the user's can be taken for one, so none is kept.
    skills: list[int] = []


class Aim(Record):
    """The trouble that a change is meant to end, and how often it occurred before."""

    kind: Kind
    key: str
    tool: str
    title: str
    sessions: list[str]
    # Incidents per result of `tool`, or per turn if `tool` is empty.
    rate: float


class Trouble(Record):
    """The incidents that share a key."""

    aim: Aim
    times: int
    examples: list[Annotated[Incident, AfterValidator(_upgraded)]]
    # The number of sessions that had it. The aim names only the newest.
    spread: int = 1
    # Whether it recurred, and the failed calls were slow on average.
    slow: bool = False
    # The hosts of those sessions. Findings from the first release name none.
    hosts: list[str] = []

    def concerns(self, host: str) -> bool:
        """Each host has its own tools for editing, so their failures teach nothing about another host."""
        is_of_edit = any(one.kind == "error" and one.tool_kind in ("edit", "write") for one in self.examples)
        return not is_of_edit or host in (self.hosts or [host])

    @property
    def how_often(self) -> str:
        return f"{count(self.times, 'time')} in {count(self.spread, 'session')}"


class Findings(Record):
    """Everything that the CLI sends to a cluster about sessions."""

    sessions: int
    tool_results: int
    tool_errors: int
    # The worst first.
    troubles: list[Trouble]


@dataclass(frozen=True)
class Draft:
    """A candidate before it is validated."""

    title: str
    component: Component
    edits: list["Edit"]
    notes: str
    aim: Aim | None = None
    lesson: Lesson | None = None
