"""Where Claude Code keeps a project's harness and the user's own files."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from rsi_core.harness.layout import TEXTS, Layout, Loadable

AGENT_FOLDER_VARIABLE = "CLAUDE_CONFIG_DIR"
_OWN_RULES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_RULES = (*_OWN_RULES, "AGENTS.md", ".claude/AGENTS.md")
_DESCRIPTION_CHARS = 1536


def _excluded_by(settings: Mapping[str, Any], file: Loadable) -> str | None:
    overrides, patterns = settings.get("skillOverrides"), settings.get("claudeMdExcludes")
    if file.component == "skill" and isinstance(overrides, dict):
        return "skillOverrides" if overrides.get(PurePosixPath(file.path).parent.name) == "off" else None
    if file.component in TEXTS and isinstance(patterns, list):
        return "claudeMdExcludes" if any(_matches(str(each), file.from_root) for each in patterns) else None
    return None


def _matches(pattern: str, path: str) -> bool:
    """Patterns are for absolute paths, so only one that begins with `**/` means the same in every checkout."""
    # How many of the names the pattern so far can stand for.
    names, taken = path.split("/"), [0]
    for glob in pattern.split("/"):
        if glob == "**" and taken:
            taken = list(range(taken[0], len(names) + 1))
        else:
            taken = [at + 1 for at in taken if at < len(names) and fnmatchcase(names[at], glob)]
    return pattern.startswith("**/") and len(names) in taken


def _longest_description(settings: Sequence[Mapping[str, Any]]) -> int:
    stated = (values.get("skillListingMaxDescChars") for values in settings)
    return next((size for size in stated if isinstance(size, int) and size > 0), _DESCRIPTION_CHARS)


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
    largest_rules=4 * 1024 * 1024,
    longest_nested=40_000,
    longest_description=_longest_description,
    excluded_by=_excluded_by,
    borrowed=(".claude/output-styles",),
)
