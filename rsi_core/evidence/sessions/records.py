"""What is kept of recorded sessions. Every text in these is a short, masked excerpt."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct
from pydantic import AwareDatetime

from rsi_core.harness.delta import Edit
from rsi_core.harness.layout import Component, HostName
from rsi_core.missions.replies import Lesson
from rsi_core.record import Record

Kind = Literal["error", "size", "overlong", "correction"]


@dataclass(frozen=True, slots=True)
class Incident:
    """One moment at which a session went badly. Both msgspec and pydantic can store a dataclass."""

    kind: Kind
    # The same for the same trouble in any session.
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
    # For a correction, the part that holds beyond the moment, if any does.
    rule: str | None = None
    # A session keeps a few incidents of each key. The last of them also stands for the rest.
    times: int = 1


class Tally(Struct, frozen=True, array_like=True, gc=False):
    results: int = 0
    errors: int = 0


class Session(Struct, frozen=True, array_like=True, gc=False):
    """It stays on the user's machine, where every command loads all of a project's."""

    id: str
    host: HostName
    started: datetime
    tools: dict[str, Tally]
    incidents: list[Incident]
    # The prompts that the agent used a tool for.
    turns: int = 0
    # The key of each standing instruction that the user gave after the agent had acted, backed or not.
    instructions: list[str] = []


class Aim(Record):
    """The trouble that a change is meant to end, and how often it came before."""

    kind: Kind
    key: str
    tool: str
    title: str
    sessions: list[str]
    # For each result of `tool`, or for each turn where `tool` is empty.
    rate: float


class Trouble(Record):
    """The incidents that share a key."""

    aim: Aim
    times: int
    examples: list[Incident]
    # In how many sessions. The aim names only the newest.
    spread: int = 1
    # Whether it came again and again, and took long each time.
    slow: bool = False


class Findings(Record):
    """All that a cluster is told of sessions."""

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
    edits: list[Edit]
    notes: str
    aim: Aim | None = None
    lesson: Lesson | None = None
