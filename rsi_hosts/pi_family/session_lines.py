"""The lines of a session file, in every version of pi and omp. Fields that nothing needs are never decoded."""

from codecs import BOM_UTF8
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from rsi_core.evidence.sessions.entries import Entry
from rsi_core.trajectory import ToolCall, Usage, skills_named
from rsi_hosts.pi_family import tools
from rsi_hosts.sessions import decode

_HEADER_BYTES = 1 << 20
FORMAT = 3
# The kinds of line, besides messages, that pi or omp writes.
_OTHER_KINDS = frozenset(
    """session title title_change session_info session_init label custom custom_message compaction branch_summary
    context_edit reset_boundary usage model_usage model_change mode_change thinking_level_change service_tier_change
    ttsr_injection credential_pin mcp_tool_selection""".split()  # noqa: SIM905
)


class HeaderLine(Struct, rename="camel"):
    type: str
    version: Any = 1
    id: str = ""
    timestamp: str = ""
    cwd: str = ""
    # For a fork, the original's path in pi and its id in omp. Version 1 calls it `branchedFrom`.
    parent_session: str | None = None
    branched_from: str | None = None
    # Where the file lay before omp moved its session to another working folder.
    previous_session_files: list[str] = []


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = {}


class _Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[_Block] | None = None
    # In milliseconds. Unlike the line's own, it survives every kind of fork.
    timestamp: float | str | None = None
    attribution: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    duration_ms: float | None = None


class _Line(Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    parent_id: str | None = None
    timestamp: str = ""
    message: _Message | None = None


class _Link(Struct, rename="camel", gc=False):
    type: str = "message"
    id: str | None = None
    parent_id: str | None = None


_LINE = msgspec.json.Decoder(_Line, strict=False)
_HEADER, _LINK = msgspec.json.Decoder(HeaderLine), msgspec.json.Decoder(_Link)


def header(file: BinaryIO) -> tuple[HeaderLine | None, bool]:
    """The header, and whether omp's title came before it."""
    titled = False
    for _ in range(5):
        line = file.readline(_HEADER_BYTES)
        found = decode(_HEADER, line.removeprefix(BOM_UTF8))
        if found and found.type == "title":
            titled = True
        elif found or line.strip():
            return found if found and found.type == "session" and found.id else None, titled
    return None, titled


def entry(line: bytes) -> Entry | None:
    if not (decoded := decode(_LINE, line)):
        # A line of an unknown shape keeps its place in the tree.
        link = decode(_LINK, line)
        return Entry(link.id, link.parent_id, unknown=link.type) if link else None
    if decoded.type != "message" or not (message := decoded.message):
        unknown = "" if decoded.type in _OTHER_KINDS else decoded.type
        # omp records a skill that the user invokes as such a line, and pi as the user's message.
        is_skill = decoded.type == "custom_message" and b'"skill-prompt"' in line
        skills = skills_named(line.decode(errors="replace")) if is_skill else ()
        return Entry(decoded.id, decoded.parent_id, unknown=unknown, skills=skills)
    found, content = Entry(decoded.id, decoded.parent_id, decoded.timestamp, "host"), message.content or ""
    if isinstance(message.timestamp, float) and 0 < message.timestamp < 1e14:
        found.written = message.timestamp / 1000
    if message.role == "assistant":
        found.role, found.parts = "agent", [content] if isinstance(content, str) else _parts(content)
    elif message.role == "toolResult":
        result = tools.result(message.tool_call_id, message.tool_name, _text(content), bool(message.is_error))
        result.seconds = message.duration_ms and message.duration_ms / 1000
        found.role, found.parts = "tool", [result]
    elif message.role == "user":
        # A prompt that omp wrote holds none of the user's words.
        found.role, found.parts = "user", [] if message.attribution == "agent" else [_text(content)]
        found.skills = skills_named(_text(content))
    return found


def usage(line: bytes) -> Usage | None:
    try:
        message = msgspec.json.decode(line)["message"]
        return tools.usage(message["usage"]) if message["role"] == "assistant" else None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return None


def _text(content: str | list[_Block]) -> str:
    if isinstance(content, str):
        return content
    return (
        content[0].text if len(content) == 1 else "\n".join([block.text for block in content if block.text])
    )


def _parts(blocks: list[_Block]) -> list[str | ToolCall]:
    parts: list[str | ToolCall] = []
    for block in blocks:
        if block.type == "toolCall":
            args = block.arguments if isinstance(block.arguments, dict) else {"input": str(block.arguments)}
            parts.append(tools.call(block.id, block.name, args))
        elif block.text:
            parts.append(block.text)
    return parts
