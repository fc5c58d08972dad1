"""Where a host keeps a project's harness, and which component of it each file is."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

HostName = Literal["pi", "omp"]
# `rules` is the one rules file, and a `rule` is one of the further files that omp loads beside it.
Component = Literal[
    "rules", "prompt", "skill", "script", "system", "rule", "memory", "tool", "subagent", "middleware"
]
DEFAULT_COMPONENTS: tuple[Component, ...] = ("rules", "prompt", "skill", "script")
# What the host or the agent executes.
CODE: tuple[Component, ...] = ("script", "middleware")
# No host loads these by itself, so the rules file points to each.
POINTED_TO: tuple[Component, ...] = ("memory", "tool")
SHARED_SKILLS = ".agents/skills"
_SUITE = "rsi-suite.toml"
_WILDCARDS = {"NAME": "[^/]+", "FILE": ".+"}


@dataclass(frozen=True)
class Layout:
    folder: str
    # In the host's order of preference: the first that exists hides the others.
    rules_names: tuple[str, ...]
    default_rules: str
    # The places that only this host has, under its folder.
    own: dict[Component, tuple[str, ...]] = field(default_factory=dict)

    @property
    def settings(self) -> str:
        return f"{self.folder}/settings.json"

    @property
    def suite(self) -> str:
        return f"{self.folder}/{_SUITE}"

    @property
    def skills(self) -> str:
        return f"{self.folder}/skills"

    @property
    def prompts(self) -> str:
        return f"{self.folder}/prompts"

    @cached_property
    def places(self) -> dict[Component, tuple[str, ...]]:
        """Each component's paths, in which NAME is one name and FILE any path. A new file goes in the first."""
        common: dict[Component, tuple[str, ...]] = {
            "prompt": ("prompts/NAME.md",),
            "skill": ("skills/NAME/SKILL.md",),
            "script": ("skills/NAME/scripts/FILE",),
            "system": ("APPEND_SYSTEM.md", "SYSTEM.md"),
            "memory": ("memory/NAME.md",),
            "tool": ("tool-guides/NAME.md",),
            "middleware": ("extensions/FILE",),
        }
        places = {
            component: tuple(f"{self.folder}/{path}" for path in paths)
            for component, paths in (common | self.own).items()
        }
        places["skill"] += (f"{SHARED_SKILLS}/NAME/SKILL.md",)
        places["script"] += (f"{SHARED_SKILLS}/NAME/scripts/FILE",)
        return places

    @cached_property
    def surface_tops(self) -> tuple[str, ...]:
        """The files and folders that hold every component but the rules file."""
        paths = (path for paths in self.places.values() for path in paths)
        return tuple(dict.fromkeys(re.split("/(?:NAME|FILE)", path)[0] for path in paths))

    @cached_property
    def _patterns(self) -> list[tuple[Component, re.Pattern[str]]]:
        return [
            (component, re.compile(re.sub("NAME|FILE", lambda found: _WILDCARDS[found[0]], re.escape(path))))
            for component, paths in self.places.items()
            for path in paths
        ]

    def component(self, path: str, rules: str) -> Component | None:
        """What a change to `path` would change; None where nothing may be written."""
        if path == rules:
            return "rules"
        return next((component for component, pattern in self._patterns if pattern.fullmatch(path)), None)


PI = Layout(".pi", ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"), "AGENTS.md")
OMP = Layout(
    ".omp",
    (
        *(
            ".omp/AGENTS.md",
            ".claude/CLAUDE.md",
            ".agent/AGENTS.md",
            ".agents/AGENTS.md",
            ".gemini/GEMINI.md",
        ),
        *(".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md"),
    ),
    "AGENTS.md",
    {
        "rule": ("RULES.md", "rules/NAME.md"),
        "subagent": ("agents/NAME.md",),
        "middleware": ("extensions/FILE", "hooks/pre/NAME", "hooks/post/NAME"),
    },
)
LAYOUTS: dict[HostName, Layout] = {"pi": PI, "omp": OMP}


def host_of(folder: Path, is_set_up: Callable[[HostName], bool]) -> HostName | None:
    """By the hosts' folders in a project. Where there are both, the settings decide, and then omp goes first."""
    hosts: tuple[HostName, ...] = ("omp", "pi")
    present = [host for host in hosts if _is_in_use(folder / LAYOUTS[host].folder)]
    return next(filter(is_set_up, present), present[0] if present else None)


def _is_in_use(folder: Path) -> bool:
    """`rsi export` makes `.pi/harness`, whichever the host."""
    try:
        return [path.name for path in folder.iterdir()] != ["harness"]
    except OSError:
        return False


def binary_variable(host: HostName) -> str:
    return f"PI_RSI_{host.upper()}_BIN"


def omp_profile(variables: Mapping[str, str]) -> str:
    """The profile's folder within omp's own. It is empty for the default profile."""
    name = variables.get("OMP_PROFILE", variables.get("PI_PROFILE", "")).strip()
    return "" if name in ("", "default") else f"profiles/{name}/"


def agent_folder(host: HostName, variables: Mapping[str, str]) -> str:
    """Where a host that starts with these variables keeps its models and extensions. It may begin with `~/`."""
    named = variables.get("PI_CODING_AGENT_DIR")
    if host == "pi":
        return named or f"~/{PI.folder}/agent"
    profile, top = omp_profile(variables), variables.get("PI_CONFIG_DIR") or OMP.folder
    return named if named and not profile else f"~/{top.strip('/')}/{profile}agent"


def is_suite(path: str) -> bool:
    """By its name alone, since a host's folder may be a link to any other."""
    return path.rpartition("/")[2] == _SUITE
