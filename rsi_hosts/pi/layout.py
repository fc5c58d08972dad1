"""Where pi keeps a project's harness and the user's own files."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from rsi_core.harness.layout import Component, Layout, Loadable
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE, TOOL_NAMES, USER_SETTINGS, places


def _named_by(settings: Mapping[str, Any]) -> Iterator[str]:
    """pi resolves a path from its own folder."""
    from rsi_hosts.pi_family import declared

    for key in ("skills", "prompts", "extensions"):
        yield from (f".pi/{path}" for path in declared.paths(settings.get(key)) if path[:1] not in "/~")


def _excluded_by(settings: Mapping[str, Any], file: Loadable) -> str | None:
    """`!PATTERN` excludes, `+PATH` takes a file back in, and `-PATH` excludes it in any case."""
    from rsi_hosts.pi_family import declared

    if file.component not in ("skill", "prompt"):
        return None
    key, path = f"{file.component}s", PurePosixPath(file.path.partition("/")[2])
    entries = declared.texts(settings.get(key))
    places = [path, path.parent] if file.component == "skill" else [path]

    def names(sign: str) -> bool:
        return any(each[0] == sign and PurePosixPath(each[1:]) in places for each in entries)

    patterns = [each[1:] for each in entries if each[0] == "!"]
    matches = any(
        fnmatchcase(name, each) for at in places for name in (str(at), at.name) for each in patterns
    )
    return key if names("-") or (matches and not names("+")) else None


def _ignore_files(component: Component, path: str) -> list[str]:
    """pi reads only those in the folder of skills, and in a skill's own."""
    folders = PurePosixPath(path).parents[:2] if component == "skill" else ()
    return [str(folder / name) for folder in folders for name in (".fdignore", ".ignore", ".gitignore")]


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
    excluded_by=_excluded_by,
    ignore_files=_ignore_files,
)
