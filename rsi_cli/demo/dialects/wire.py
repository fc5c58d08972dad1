"""What the dialects have in common."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from rsi_cli.demo.billing import BYTES_PER_TOKEN, Usage
from rsi_cli.demo.messages import Json, Reply, Request

_TAGGED = re.compile(r"\s*<([\w-]+)[^>]*>.*</\1>\s*", re.DOTALL)


class Dialect(Protocol):
    # A client is configured with BASE, and adds PATH itself.
    BASE: str
    PATH: str

    def read(self, body: Json) -> Request: ...

    def stream(self, model: str, reply: Reply, usage: Usage) -> tuple[list[str], list[str]]:
        """The events that carry the content, and those that end the stream."""

    def error(self, code: str, message: str) -> str:
        """The event that ends a stream which has failed."""


def text_events(reply: Reply, make: Callable[[str], str]) -> list[str]:
    """The events that carry a reply's text: one for all of it, or one for each token."""
    if reply.event_bytes is None:
        return [make(reply.text)]
    starts = range(0, len(reply.text), BYTES_PER_TOKEN)
    events = (make(reply.text[start : start + BYTES_PER_TOKEN]) for start in starts)
    return [each.removesuffix("\n\n").ljust(reply.event_bytes - 2) + "\n\n" for each in events]


def billed(reply: Reply) -> Json:
    """What OpenRouter adds to the usage."""
    return {} if reply.cost is None else {"cost": reply.cost, "is_byok": False}


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def conversation(messages: Sequence[Json], system: str = "") -> Request:
    """Hosts put texts of their own into user messages: before the prompt, or wrapped in a tag."""
    roles = ("system", "developer", "user")
    replied = next((at for at, each in enumerate(messages) if each.get("role") not in roles), len(messages))
    opening = _texts(messages[:replied], "user")
    prompt = next((text for text in reversed(opening) if not _TAGGED.fullmatch(text)), "".join(opening[:1]))
    around = [system, *_texts(messages, "system", "developer"), *(text for text in opening if text != prompt)]
    return Request("\n".join(filter(None, around)), prompt, _texts(messages[replied:], "user"))


def _texts(messages: Sequence[Json], *roles: str) -> list[str]:
    contents = [message.get("content") or [] for message in messages if message.get("role") in roles]
    parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else each)]
    return [part["text"] for part in parts if "text" in part]


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def event(kind: str, /, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
