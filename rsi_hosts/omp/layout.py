"""Where oh-my-pi keeps a project's harness and the user's own files."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from rsi_core.harness.layout import Component, Layout, Loadable
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE, TOOL_NAMES, USER_SETTINGS, places


def profile_folder(variables: Mapping[str, str]) -> str:
    """The profile's folder within omp's own. It is empty for the default profile."""
    name = variables.get("OMP_PROFILE", variables.get("PI_PROFILE", "")).strip()
    return "" if name in ("", "default") else f"profiles/{name}/"


def _agent_folder(variables: Mapping[str, str]) -> str:
    named, top = variables.get(AGENT_FOLDER_VARIABLE), variables.get("PI_CONFIG_DIR") or ".omp"
    profile = profile_folder(variables)
    return named if named and not profile else f"~/{top.strip('/')}/{profile}agent"


def _named_by(settings: Mapping[str, Any]) -> Iterator[str]:
    from rsi_hosts.pi_family import declared

    skills = settings.get("skills")
    yield from declared.paths(skills.get("customDirectories") if isinstance(skills, dict) else None)
    yield from declared.paths(settings.get("extensions"))


def _excluded_by(settings: Mapping[str, Any], file: Loadable) -> str | None:
    from rsi_hosts.pi_family import declared

    if file.component != "skill":
        return None
    if f"skill:{file.name}" in declared.texts(settings.get("disabledExtensions")):
        return "disabledExtensions"
    skills = settings.get("skills")
    patterns = declared.texts(skills.get("ignoredSkills") if isinstance(skills, dict) else None)
    return "skills.ignoredSkills" if any(fnmatchcase(file.name, each) for each in patterns) else None


def _ignore_files(component: Component, path: str) -> list[str]:
    folders = PurePosixPath(path).parents if component == "rule" else ()
    return [str(folder / name) for name in (".ignore", ".gitignore") for folder in folders]


LAYOUT = Layout(
    host="omp",
    folder=".omp",
    rules_names=(
        *(".omp/AGENTS.md", ".claude/CLAUDE.md", ".agent/AGENTS.md", ".agents/AGENTS.md"),
        *(".gemini/GEMINI.md", ".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md"),
    ),
    default_rules="AGENTS.md",
    places={
        **places(".omp"),
        "rule": (".omp/RULES.md", ".omp/rules/NAME.md"),
        "subagent": (".omp/agents/NAME.md",),
        "middleware": (".omp/extensions/FILE", ".omp/hooks/pre/NAME", ".omp/hooks/post/NAME"),
        "settings": (".omp/settings.json", ".omp/config.yml"),
    },
    agent_folder=_agent_folder,
    holds_rsi_files=True,
    user_settings=USER_SETTINGS,
    tools=TOOL_NAMES,
    import_depth=5,
    borrowed=(
        *(f"{top}/skills" for top in (".agent", ".claude", ".codex", ".github", ".opencode")),
        *(f"{top}/rules" for top in (".agent", ".agents", ".cursor", ".windsurf")),
        *(f"{top}/commands" for top in (".omp", ".agent", ".agents", ".claude", ".opencode")),
        *(f"{top}/prompts" for top in (".agent", ".agents", ".github")),
        *(".agent/SYSTEM.md", ".agents/SYSTEM.md", ".gemini/system.md", ".github/instructions"),
        *(".clinerules", ".cursorrules", ".windsurfrules"),
    ),
    private=(".omp/mcp.json", ".omp/.mcp.json"),
    named_by=_named_by,
    excluded_by=_excluded_by,
    ignore_files=_ignore_files,
)
