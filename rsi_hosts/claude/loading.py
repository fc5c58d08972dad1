"""How Claude Code loads a project."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from rsi_core.harness import extent, host_settings, imports, skills
from rsi_core.harness.layout import CODE
from rsi_core.harness.loading.host_files import Search, shown
from rsi_core.harness.loading.listing import Command, Listing
from rsi_core.harness.surface import Surface
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.claude import control, launch, settings
from rsi_hosts.claude.layout import LAYOUT
from rsi_hosts.protocol import Launch, Loading

_INHERITED = [top for component in ("rule", "skill", "prompt", "subagent") for top in LAYOUT.tops(component)]
# The keys that say what is loaded. The others can hold secrets, or commands that the host would run.
_KEYS = (
    *("claudeMdExcludes", "skillOverrides", "disableBundledSkills"),
    *("skillListingBudgetFraction", "skillListingMaxDescChars"),
)
_VARIABLES = (
    *("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_DISABLE_ATTACHMENTS", "CLAUDE_CODE_SIMPLE"),
    "SLASH_COMMAND_TOOL_CHAR_BUDGET",
)
_HIDING_TOOL = re.compile(r"(Skill|Agent|Task)(\([\w:* -]+\))?")
_COMMANDS = f"{LAYOUT.tops('prompt')[0]}/"


class _Loading(Loading):
    def collect(self, search: Search) -> None:
        project = PurePosixPath(search.subdir)
        for level in (project, *project.parents):
            for name in (*LAYOUT.rules_names, *_INHERITED):
                search.walk(str(level / name), _is_resource if name in _INHERITED else bool)
        if real := search.reach(str(project / LAYOUT.settings)):
            values = host_settings.read(LAYOUT.settings, search.root / real) or {}
            if kept := _loading_keys(values):
                search.found.settings[real] = json.dumps(kept).encode()
            # Claude Code keeps plugins in the user's home, even those that one project turns on.
            search.leaving += [name for name, is_on in _object(values, "enabledPlugins").items() if is_on]
        if hiding := _hiding_agents_md(search):
            search.found.notes.append(
                f"{shown(hiding)} hides this project's AGENTS.md from your own Claude Code, but not from probes. "
                "Add a CLAUDE.md that holds the line @AGENTS.md"
            )

    def is_carried(self, path: str) -> bool:
        is_inherited = any(f"/{top}/" in f"/{path}/" for top in _INHERITED)
        return is_inherited or posixpath.basename(path) in LAYOUT.rules_names

    def has_extensions(self, project: Path) -> bool:
        return False

    def model_choice(self, locate: Callable[[str], Path | None]) -> ModelChoice:
        return settings.read_choice(locate)

    def trusts(self, project: Path, agent_folder: Path) -> bool:
        """Claude Code takes a folder's choice of a model even before the user has trusted it."""
        return True

    def is_inert(self, path: str) -> bool:
        """The hooks and commands in a skill or a subagent run only when it is used."""
        return path.lower().endswith(".md")

    def list_only(self, folder: Path, repository: Path) -> Launch:
        values = {
            "env": control.QUIET,
            "disableAllHooks": True,
            "claudeMdExcludes": launch.rules_above(repository),
        }
        argv = [*control.HEADLESS, launch.PROJECT_ONLY, "--settings", json.dumps(values)]
        # Only the start of a turn names the working folder.
        stdin = control.questions(control.ABOUT, control.CONTEXT) + control.prompt("None.", answered=False)
        return Launch(argv, control.unconnected(folder), stdin)

    def listing(self, output: bytes) -> Listing | None:
        answers = control.answers(output)
        if not answers.keys() >= {"init", control.ABOUT, control.CONTEXT}:
            return None
        context, cwd = answers[control.CONTEXT], answers["init"]["cwd"]

        def files(entries: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
            return ((posixpath.relpath(each["path"], cwd), each) for each in entries if each.get("path"))

        offered = files(context.get("skills", {}).get("skillFrontmatter", []))
        commands = [Command(name=_command(path, each["name"]), path=path) for path, each in offered]
        commands += [
            Command(name=f"agent:{each['agentType']}", path=path) for path, each in files(context["agents"])
        ]
        commands += [Command(name=f"rules:{path}", path=path) for path, _ in files(context["memoryFiles"])]
        own = (each for each in answers[control.ABOUT]["commands"] if each.get("source") == "project")
        typed = {f"skill:{name}" for each in own for name in (each["name"], *each.get("aliases", ()))}
        only_typed = sorted(typed - {command.name for command in commands})
        return Listing(commands=commands, prompt=None, without_path=only_typed, sends_comments=False)

    def listed_as(self, surface: Surface, path: str) -> str | None:
        component, file = surface.component(path), surface.files[path]
        if component in ("skill", "prompt"):
            name = path.removeprefix(_COMMANDS).removesuffix(".md").replace("/", ":")
            return None if skills.scope(surface, path) else _command(path, name)
        if component == "subagent":
            return f"agent:{skills.read(file).name or PurePosixPath(path).stem}"
        return f"rules:{path}" if any(map(str.isalnum, _always_sent(surface, path))) else None

    def sent_texts(self, surface: Surface, path: str) -> Iterator[str]:
        component, file = surface.component(path), surface.files[path]
        is_offered = component == "skill" and skills.is_offered(file) and not skills.scope(surface, path)
        if is_offered or component == "subagent":
            yield skills.description(file) or ""
        else:
            yield from _always_sent(surface, path).split("\n")


def _always_sent(surface: Surface, path: str) -> str:
    is_sent = surface.component(path) not in (None, *CODE) and path in surface.always_on()
    return imports.own_text(surface.files[path].text) if is_sent else ""


def _command(path: str, name: str) -> str:
    """Skills and commands share their names. A skill is always known by that of its folder."""
    return f"skill:{skills.folder_name(path) if path.endswith('/SKILL.md') else name}"


def _is_resource(path: PurePosixPath) -> bool:
    return extent.is_resource(str(path))


def _object(values: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := values.get(key), dict) else {}


def _loading_keys(values: dict[str, Any]) -> dict[str, Any]:
    kept = {key: values[key] for key in _KEYS if key in values}
    if env := {name: value for name, value in _object(values, "env").items() if name in _VARIABLES}:
        kept["env"] = env
    denied = _object(values, "permissions").get("deny")
    if isinstance(denied, list) and (
        hiding := [rule for rule in denied if _HIDING_TOOL.fullmatch(str(rule))]
    ):
        kept["permissions"] = {"deny": hiding}
    return kept


def _hiding_agents_md(search: Search) -> list[str]:
    """The rules files above a checkout that make Claude Code skip its AGENTS.md. Only their names are looked at."""
    project = search.root / search.subdir
    read = LAYOUT.rules_read(lambda name: os.path.isfile(project / name))
    if not (read and read[0] not in LAYOUT.rules_together and os.path.exists(search.root / ".git")):
        return []
    above = (parent / name for parent in search.root.parents for name in ("CLAUDE.md", "CLAUDE.local.md"))
    return [str(file) for file in above if os.path.isfile(file)]


LOADING = _Loading()
