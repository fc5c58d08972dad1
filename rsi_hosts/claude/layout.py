"""Where Claude Code keeps a project's harness and the user's own files."""

from rsi_core.harness.layout import Layout

AGENT_FOLDER_VARIABLE = "CLAUDE_CONFIG_DIR"
_OWN_RULES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_RULES = (*_OWN_RULES, "AGENTS.md", ".claude/AGENTS.md")

LAYOUT = Layout(
    host="claude",
    folder=".claude",
    rules_names=_RULES,
    default_rules="CLAUDE.md",
    places={
        "prompt": (".claude/commands/NAME.md", ".claude/commands/FILE.md"),
        "skill": (".claude/skills/NAME/SKILL.md",),
        "script": (".claude/skills/NAME/scripts/FILE",),
        "rule": (".claude/rules/NAME.md", ".claude/rules/FILE.md"),
        "memory": (".claude/memory/NAME.md",),
        "tool": (".claude/tool-guides/NAME.md",),
        "subagent": (".claude/agents/NAME.md", ".claude/agents/FILE.md"),
        "hook": (".claude/hooks/FILE",),
        "settings": (".claude/settings.json",),
    },
    agent_folder=lambda variables: variables.get(AGENT_FOLDER_VARIABLE) or "~/.claude",
    tools=("Bash", "Read", "Edit", "Write", "Grep", "Glob", "Skill", "Agent", "Task"),
    rules_together=_OWN_RULES,
    nested_names=_RULES,
    nested_tops=(".claude/rules", ".claude/skills"),
    personal_rules=("CLAUDE.local.md",),
    import_depth=4,
    scope_key="paths",
    private=(".claude/settings.local.json",),
    scratch=(".claude/worktrees",),
    secret_keys=("mcpServers", "pluginConfigs", "awsAuthRefresh", "gcpAuthRefresh", "otelHeadersHelper"),
    frozen_keys=("hooks", "mcpServers", "permissionMode", "allowed-tools"),
    expands_skills=True,
    needs_description=False,
    takes_loose_skills=False,
    strips_comments=True,
    largest_rules=4_000_000,
    borrowed=(".claude/output-styles",),
)
