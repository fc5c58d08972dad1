"""A session file as a host's adapter presents it: a header, and then one entry for each line."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from rsi_core.trajectory import ToolCall, ToolResult


class Header(Struct, frozen=True, array_like=True, gc=False):
    # The host that wrote the file. Two hosts can share a format, and even a folder.
    host: str
    id: str
    started: datetime | None
    cwd: str
    # For a fork, which begins with a copy of another session, that session's id.
    parent: str | None = None
    # Whether the session was moved into the project from another one.
    moved: bool = False
    # The version that the file states, if the adapter was not written for it. The file is read all the same.
    untested: str = ""


class Entry(Struct, gc=False):
    # In a format that has branches, an entry names the one that it follows.
    id: str | None
    parent_id: str | None
    # In ISO 8601. Few are needed, so they are parsed late.
    timestamp: str = ""
    # None for a line that is no message, and `host` for a message that the host added.
    role: Literal["user", "agent", "tool", "host"] | None = None
    # The user's own words, the agent's words and calls, or the tools' results.
    parts: Sequence[str | ToolCall | ToolResult] = ()
    # When the message was first written, in seconds since 1970, if a fork's copy keeps that but not `timestamp`.
    written: float | None = None
    # The line's kind, if the adapter does not know it. Such a line is skipped and counted.
    unknown: str = ""
    # Tells the message from all others and is the same in each copy, for a format in which nothing else marks a copy.
    key: int | None = None
    # The id of the model's reply, if a reply takes several lines that each state its usage so far.
    reply: str = ""
    # The working folder in which the session goes on, if this line moves it.
    moved_to: str = ""
    # The working folder in which the line was first written, if a fork has copied it from there.
    copied_from: str = ""
    # The skills that the user may have invoked with this line.
    skills: Sequence[str] = ()

    def written_at(self, fallback: datetime) -> datetime:
        return (
            datetime.fromtimestamp(self.written, UTC) if self.written else moment(self.timestamp) or fallback
        )


def key_of(its_id: str) -> int:
    return int.from_bytes(blake2b(its_id.encode(errors="replace"), digest_size=8).digest())


def moment(timestamp: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(timestamp)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
