"""The lines of a session file of Claude Code. Fields that nothing needs are never decoded."""

import re
from codecs import BOM_UTF8
from typing import Any

import msgspec
from msgspec import Struct

from rsi_core.evidence.sessions.entries import Entry, key_of
from rsi_core.trajectory import ToolCall, Usage
from rsi_hosts.claude import tools
from rsi_hosts.sessions import decode

# The kinds of line, besides messages, that Claude Code writes. None adds to what was said and done.
_OTHER_KINDS = frozenset(
    """system attachment progress summary task-summary queue-operation last-prompt tools-used call-started
    declined-call cost-state api-request api-request-blob api-request-route api-request-shape file-history-snapshot
    file-history-delta attribution-snapshot content-replacement marble-origami-commit marble-origami-snapshot
    marble-origami-reset custom-title ai-title tag agent-name agent-color agent-setting mode permission-mode repl-mode
    memory-mode atis-latch isolation-latch worktree-state relocated pr-link frame-link bridge-session session-owner
    continued-in fork-context-ref history-suppression speculation-accept artifact-comment-monitor
    artifact-autoreact-ledger ended-by-model""".split()  # noqa: SIM905
)
# Claude Code writes these in the user's name, and marks them only by how they begin.
_INJECTED = re.compile(
    r"\s*(?:<[a-z]+(?:[-_][a-z]+)+[ >]|\[Request interrupted by user|Operation stopped by hook|Stop hook feedback:"
    r"|Caveat: The messages below|This session is being continued from|Unknown (?:skill|slash command): "
    r"|Tool loaded\.)"
)
# These hand the agent a task, as a prompt does, but not in the user's words.
_TASK = re.compile(r"<command-message>|Implement the following plan:")
_COMMAND = re.compile(r"<command-name>/?([^<\s]+)</command-name>")


class _Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[tools.Block] = ""
    usage: dict[str, Any] | None = None


class _Origin(Struct, gc=False):
    kind: str = ""


class _Environment(Struct, rename="camel", gc=False):
    working_directory: str = ""


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Any = ""
    command_mode: str = "prompt"
    snapshot: _Environment | None = None
    origin: _Origin | str | None = None
    is_meta: bool | None = None


class Line(Struct, rename="camel", gc=False):
    type: str
    uuid: str | None = None
    session_id: str = ""
    version: str = ""
    cwd: str = ""
    timestamp: str = ""
    relocated_cwd: str = ""
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    prompt_source: str | None = None
    tool_denial_kind: str | None = None
    origin: _Origin | str | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None


class _Kind(Struct, gc=False):
    type: str


_LINE, _KIND = msgspec.json.Decoder(Line), msgspec.json.Decoder(_Kind)


def read(line: bytes) -> Line | None:
    return decode(_LINE, line.removeprefix(BOM_UTF8))


def entry(line: bytes) -> Entry | None:
    """Entries name no parent. Parallel calls branch the file's tree too, and a real branch begins with a prompt."""
    if not (decoded := read(line)):
        kind = decode(_KIND, line)
        return _no_message(kind.type) if kind else None
    found = Entry(None, None, decoded.timestamp, "host")
    match decoded:
        case Line(type="assistant", message=_Message(model="<synthetic>")):
            pass
        case Line(type="assistant", message=_Message() as message):
            found.role, found.parts, found.reply = "agent", _agents_parts(message), message.id
        case Line(type="user", message=_Message() as message):
            _fill_users(found, _blocks(message), _is_from_person(decoded), decoded.tool_denial_kind)
        # What the user typed while the agent was at work.
        case Line(attachment=_Attachment(type="queued_command", command_mode="prompt") as queued):
            is_typed = _is_from_person(decoded) and not queued.is_meta and _is_human(queued.origin)
            _fill_users(found, [tools.Block("text", tools.text(queued.prompt))], is_typed)
        case Line(type="relocated"):
            return Entry(None, None, moved_to=decoded.relocated_cwd)
        # A fork gives each copied line its own `cwd`, but leaves this folder as it was.
        case Line(
            attachment=_Attachment(type="environment", snapshot=_Environment(working_directory=folder))
        ):
            return (
                Entry(None, None, moved_to=folder)
                if folder == decoded.cwd
                else Entry(None, None, copied_from=folder)
            )
        case _:
            return _no_message(decoded.type)
    found.key = key_of(decoded.uuid) if decoded.uuid else None
    return found


def usage(line: bytes) -> Usage | None:
    decoded = read(line) if b'"usage"' in line else None
    message = decoded.message if decoded and decoded.type == "assistant" else None
    return tools.usage(message.usage) if message and message.usage else None


def _no_message(kind: str) -> Entry:
    return Entry(None, None, unknown="" if kind in _OTHER_KINDS else kind)


def _blocks(message: _Message) -> list[tools.Block]:
    return [tools.Block("text", message.content)] if isinstance(message.content, str) else message.content


def _agents_parts(message: _Message) -> list[str | ToolCall]:
    blocks = (block for block in _blocks(message) if block.type == "tool_use" or block.text)
    return [block.text or tools.call(block) for block in blocks]


def _is_from_person(line: Line) -> bool:
    is_marked = line.is_meta or line.is_compact_summary or line.is_sidechain or line.prompt_source == "system"
    return not is_marked and _is_human(line.origin)


def _is_human(origin: _Origin | str | None) -> bool:
    return (origin.kind if isinstance(origin, _Origin) else origin) in (None, "human")


def _fill_users(
    found: Entry, blocks: list[tools.Block], is_from_person: bool, denial: str | None = None
) -> None:
    """Besides prompts, the user's lines hold tools' results, and what the user typed to allow or decline a call."""
    results = [tools.result(block) for block in blocks if block.type == "tool_result"]
    if results:
        found.role, found.parts = "tool", results
    # An editor or another program that runs Claude Code words its denials as it likes.
    for result in results if denial else ():
        result.aborted, result.declined = True, denial == "user-rejected"
    found.skills = [name for block in blocks if block.text for name in _COMMAND.findall(block.text)]
    if not is_from_person:
        return
    texts = [*filter(None, map(tools.users_reason, results)), *(block.text for block in blocks if block.text)]
    if any(map(_TASK.match, texts)):
        found.role, found.parts = "user", [*results, ""]
    elif own := [text for text in texts if not _INJECTED.match(text)]:
        found.role, found.parts = "user", [*results, "\n".join(own)]
