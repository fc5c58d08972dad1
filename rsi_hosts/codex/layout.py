"""Where Codex keeps a project's harness and the user's own files."""

from rsi_core.harness.layout import Layout

AGENT_FOLDER_VARIABLE = "CODEX_HOME"
_SKILLS = (".agents/skills", ".codex/skills")

LAYOUT = Layout(
    host="codex",
    folder=".codex",
    rules_names=("AGENTS.override.md", "AGENTS.md"),
    default_rules="AGENTS.md",
    places={
        "skill": tuple(f"{top}/NAME/SKILL.md" for top in _SKILLS),
        "script": tuple(f"{top}/NAME/scripts/FILE" for top in _SKILLS),
        "memory": (".codex/memory/NAME.md",),
        "tool": (".codex/tool-guides/NAME.md",),
        "subagent": (".codex/agents/NAME.toml",),
        "hook": (".codex/hooks/FILE",),
        "settings": (".codex/config.toml", ".codex/hooks.json"),
    },
    agent_folder=lambda variables: variables.get(AGENT_FOLDER_VARIABLE) or "~/.codex",
    tools=("apply_patch", "exec", "exec_command", "shell", "spawn_agent", "update_plan"),
    private=(".codex/auth.json",),
)
