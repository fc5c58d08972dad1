"""What a script is asked and what it answers, whichever dialect carried it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import rsi_hosts
from rsi_hosts.scripting import Call, Scripting, ToolUse, Turn

__all__ = ["Call", "Json", "Reply", "Request", "Script", "Turn"]

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    # The system prompt, and whatever else the host has put around the prompt, in messages of any role.
    system: str = ""
    # What the user has asked first.
    prompt: str = ""
    # The texts of user messages since the first reply. A host may put a skill or further rules there.
    later: Sequence[str] = ()
    turns: Sequence[Turn] = ()
    tools: Sequence[str] = ()
    max_tokens: int | None = None
    model: str = ""
    query: str = ""
    # Names are in lower case.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: Json = field(default_factory=dict, repr=False)
    raw: bytes = field(default=b"", repr=False)

    @property
    def scripting(self) -> Scripting:
        """Of the host that has sent this request."""
        each = (rsi_hosts.get(layout.host).scripting for layout in rsi_hosts.layouts())
        return next((found for found in each if found.has_sent(self)), rsi_hosts.get(None).scripting)

    def call(self, use: ToolUse) -> Call:
        return self.scripting.call(use, self)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    # End as if the token limit had been hit.
    cut: bool = False
    # Any status but 200 sends `error` in place of a stream, and costs nothing.
    status: int = 200
    error: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    # Seconds between the content and the end of the stream, or before an error.
    delay: float = 0
    # Billed in place of the reply's real size.
    output_tokens: int | None = None
    # False leaves usage out of the stream. The call is billed all the same.
    usage: bool = True
    # How many of the request's tokens count as read from a cache.
    cached_tokens: int = 0
    # Sent as it is, in place of the dialect's own stream.
    stream: str | None = None
    # Break off "before" any reply, or "after" the content. What was written is billed all the same.
    drop: Literal["before", "after"] | None = None
    # End the stream with an error of this code, and `error` as its message. Without content it costs nothing.
    stream_error: str | None = None
    # Send the text a token at a time, in events padded to at least this many bytes.
    event_bytes: int | None = None
    # Seconds before each event of the content.
    pace: float = 0
    # OpenRouter's own account of the cost, which is billed in place of the listed prices.
    cost: float | None = None


Script = Callable[[Request], Reply]
