"""Where pi keeps a project's harness and the user's own files."""

from rsi_core.harness.layout import Layout
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE, TOOL_NAMES, USER_SETTINGS, places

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
)
