"""The effort of a probe, as a recorded session suggests it."""

from collections import defaultdict
from collections.abc import Iterable

from rsi_core.evidence.sessions.entries import Entry, moment
from rsi_core.forecast.records import Effort
from rsi_core.trajectory import ToolCall, ToolKind, ToolResult, Usage

# A longer gap between two messages means that the machine slept, or that the session was left and resumed.
_LONGEST_GAP_SECONDS = 600
_MOST_TOKENS = 10**8


def effort(entries: Iterable[tuple[Entry, Usage | None]]) -> Effort | None:
    """A probe explores and then edits, so a session counts up to the end of the first prompt that changed a file.

    One that changes no file counts up to the end of the first prompt that used a tool. The time that the user
    took to type is left out.
    """
    total: defaultdict[str, float] = defaultdict(float)
    first_with_tools, called, used, last = None, dict[str, ToolKind](), set[ToolKind](), None
    replies: dict[str, dict[str, int]] = {}
    for entry, usage in entries:
        now = moment(entry.timestamp)
        if entry.role == "user":
            if used & {"edit", "write"}:
                break
            first_with_tools = first_with_tools or (total.copy() if used else None)
        elif entry.role in ("agent", "tool") and now and last:
            total["seconds"] += min(max(0, (now - last).total_seconds()), _LONGEST_GAP_SECONDS)
        called |= {part.id: part.kind for part in entry.parts if isinstance(part, ToolCall)}
        used |= {called.get(part.call_id, part.kind) for part in entry.parts if isinstance(part, ToolResult)}
        tokens = {
            name: getattr(usage or Usage(), name) for name in ("input", "output", "cache_read", "cache_write")
        }
        if 0 < max(tokens.values()) < _MOST_TOKENS:
            # A later line of the same reply takes the earlier one's place.
            earlier = replies.get(entry.reply, {}) if entry.reply else {}
            replies[entry.reply] = tokens | {"calls": 1}
            for name, amount in replies[entry.reply].items():
                total[name] += amount - earlier.get(name, 0)
        last = now if entry.role else last
    counted = total if used & {"edit", "write"} else first_with_tools or total
    return Effort(**counted) if used and counted["calls"] else None
