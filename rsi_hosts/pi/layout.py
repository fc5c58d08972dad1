"""Where pi keeps a project's harness and the user's own files."""

from collections.abc import Iterator, Mapping
from typing import Any

from rsi_core.harness.layout import Layout
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE, TOOL_NAMES, USER_SETTINGS, places


def _named_by(settings: Mapping[str, Any]) -> Iterator[str]:
    """pi resolves a path from its own folder."""
    from rsi_hosts.pi_family import declared

    for key in ("skills", "prompts", "extensions"):
        yield from (f".pi/{path}" for path in declared.paths(settings.get(key)) if path[:1] not in "/~")


LAYOUT = Layout(
    host="pi",
    folder=".pi",
    rules_names=("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"),
    default_rules="AGENTS.md",
    places=places(".pi"),
    agent_folder=lambda variables: variables.get(AGENT_FOLDER_VARIABLE) or "~/.pi/agent",
    holds_rsi_files=True,
    user_settings=USER_SETTINGS,
    tools=TOOL_NAMES,
    private=(".pi/mcp.json",),
    named_by=_named_by,
    mends_frontmatter=False,
)
