"""The effort of a probe, as a recorded session suggests it."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from rsi_core.evidence.sessions.entries import moment
from rsi_core.forecast.records import Effort

# A longer gap between two messages means that the machine slept, or that the session was left and resumed.
_LONGEST_GAP_SECONDS = 600
_MOST_TOKENS = 10**8


class _Usage(Struct, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class _Message(Struct, rename="camel"):
    role: str = ""
    tool_name: str = ""
    usage: _Usage | None = None


class _Entry(Struct):
    timestamp: str
    message: _Message


_ENTRY = msgspec.json.Decoder(_Entry)


def effort(lines: Iterable[bytes]) -> Effort | None:
    """A probe explores and then edits, so a session counts up to the end of the first prompt that changed a file.

    One that changes no file counts up to the end of the first prompt that used a tool. The time that the user
    took to type is left out.
    """
    total: defaultdict[str, float] = defaultdict(float)
    first_with_tools, tools, last = None, set[str](), None
    for line in lines:
        try:
            entry = _ENTRY.decode(line)
        except (ValueError, RecursionError):
            continue
        message, now = entry.message, moment(entry.timestamp)
        if message.role == "user":
            if tools & {"edit", "write"}:
                break
            first_with_tools = first_with_tools or (total.copy() if tools else None)
        elif message.role in ("assistant", "toolResult") and now and last:
            total["seconds"] += min(max(0, (now - last).total_seconds()), _LONGEST_GAP_SECONDS)
        if message.role == "toolResult":
            tools.add(message.tool_name)
        elif message.role == "assistant" and message.usage:
            tokens = msgspec.structs.asdict(message.usage)
            if any(tokens.values()) and all(0 <= each < _MOST_TOKENS for each in tokens.values()):
                for name, amount in (tokens | {"calls": 1}).items():
                    total[name] += amount
        last = now
    counted = total if tools & {"edit", "write"} else first_with_tools or total
    return Effort(**counted) if tools and counted["calls"] else None
