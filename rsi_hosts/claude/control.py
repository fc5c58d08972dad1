"""Starting Claude Code without a terminal, and the lines of JSON by which a program talks to it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rsi_hosts.claude.layout import AGENT_FOLDER_VARIABLE

HEADLESS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    *("--no-session-persistence", "--strict-mcp-config"),
)
NO_HARNESS = ("--safe-mode", "--setting-sources=")
# These turn off all that would call another server, or remember anything.
QUIET = {
    f"CLAUDE_CODE_DISABLE_{name}": "1"
    for name in ("NONESSENTIAL_TRAFFIC", "OFFICIAL_MARKETPLACE_AUTOINSTALL", "TERMINAL_TITLE", "AUTO_MEMORY")
} | {"CLAUDE_CODE_ENABLE_TELEMETRY": "0"}

ABOUT, SETTINGS, CONTEXT = "initialize", "get_settings", "get_context_usage"


def unconnected(folder: Path) -> dict[str, str]:
    """The variables for a start that calls no model, with `folder` in the place of the user's agent folder."""
    nowhere = {"ANTHROPIC_BASE_URL": "http://rsi.invalid", "ANTHROPIC_API_KEY": "none"}
    return {**QUIET, **nowhere, AGENT_FOLDER_VARIABLE: str(folder)}


def questions(*kinds: str) -> bytes:
    # With any more detail than a summary, Claude Code asks the provider to count tokens.
    details = {CONTEXT: {"detail": "summary"}}
    return b"".join(
        _line(type="control_request", request_id=kind, request={"subtype": kind, **details.get(kind, {})})
        for kind in kinds
    )


def prompt(text: str, *, answered: bool = True) -> bytes:
    """`client_composed` keeps Claude Code from running a leading `/name`, and from attaching each `@file`."""
    message = {"role": "user", "content": text}
    return _line(type="user", message=message, client_composed=True, shouldQuery=answered)


def answers(output: bytes) -> dict[str, dict[str, Any]]:
    """The answer to each question by its kind, and under `init` the event that opens a turn."""
    found: dict[str, dict[str, Any]] = {}
    for event in _events(output):
        match event:
            case {
                "type": "control_response",
                "response": {"request_id": str(kind), "response": dict(answer)},
            }:
                found.setdefault(kind, answer)
            case {"type": "system", "subtype": "init"}:
                found.setdefault("init", event)
    return found


def _events(output: bytes) -> Iterator[Any]:
    for line in output.split(b"\n"):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _line(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"
