"""Where Codex keeps a project's harness and the user's own files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rsi_core.harness.layout import Layout

AGENT_FOLDER_VARIABLE = "CODEX_HOME"
_SKILLS = (".agents/skills", ".codex/skills")
_FALLBACK_KEY = "project_doc_fallback_filenames"
_RULES_BYTES = 32 * 1024


def _named_by(settings: Mapping[str, Any]) -> Iterator[str]:
    """Codex resolves a path from the folder of the file that names it."""
    for key in ("model_instructions_file", "experimental_compact_prompt_file"):
        if isinstance(path := settings.get(key), str) and path.isprintable() and path[:1] not in "/~":
            yield f".codex/{path}"


def _users_fallbacks(folder: Path) -> tuple[str, ...]:
    """Settings that cannot be read are reported when a run looks for its model."""
    import tomllib

    try:
        return tuple(tomllib.loads((folder / "config.toml").read_text("utf-8-sig")).get(_FALLBACK_KEY, ()))
    except (OSError, ValueError, TypeError, RecursionError):
        return ()


def _rules_limit(settings: Sequence[Mapping[str, Any]]) -> int:
    stated = (values.get("project_doc_max_bytes") for values in settings)
    return next((size for size in stated if isinstance(size, int) and size >= 0), _RULES_BYTES)


def _describes_skills(settings: Sequence[Mapping[str, Any]]) -> bool:
    tables = (values.get("features") for values in settings)
    return any(isinstance(each, dict) and each.get("omit_skill_descriptions") is False for each in tables)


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
    fallback_key=_FALLBACK_KEY,
    users_fallbacks=_users_fallbacks,
    borrowed=(".codex/rules",),
    named_by=_named_by,
    subagent_keys=("name", "description", "developer_instructions"),
    subagent_options=("nickname_candidates",),
    variable_keys=("env", "set"),
    secret_keys=("mcp_servers", "model_providers", "otel"),
    needs_plain_skill_file=True,
    takes_loose_skills=False,
    lists_namesakes=True,
    describes_skills=_describes_skills,
    rules_limit=_rules_limit,
)
