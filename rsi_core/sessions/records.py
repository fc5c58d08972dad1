"""What is kept of recorded sessions. Every text in these is a short, masked excerpt."""

from dataclasses import dataclass
from typing import Literal

from pydantic import AwareDatetime

from rsi_core.delta import Edit
from rsi_core.layout import Component, HostName
from rsi_core.record import Record
from rsi_core.replies import Lesson

Kind = Literal["error", "size", "overlong", "correction"]
Effect = Literal["improved", "neutral", "regressed"]


class Incident(Record):
    """One moment at which a session went badly."""

    kind: Kind
    # The same for the same trouble in any session.
    key: str
    tool: str
    session: str
    at: AwareDatetime
    # The call's arguments, and what the tool or the user answered.
    call: str
    said: str
    # The call that then succeeded.
    fix: str | None = None
    seconds: float = 0


class Tally(Record):
    results: int = 0
    errors: int = 0


class Session(Record):
    id: str
    host: HostName
    started: AwareDatetime
    tools: dict[str, Tally]
    incidents: list[Incident]


class Aim(Record):
    """The trouble that a change is meant to end, and how often it came before."""

    kind: Kind
    key: str
    tool: str
    title: str
    sessions: list[str]
    rate: float


class Trouble(Record):
    """The incidents that share a key."""

    aim: Aim
    times: int
    examples: list[Incident]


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
