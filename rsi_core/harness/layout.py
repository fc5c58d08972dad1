"""Where a host keeps a project's harness, and which component of it each file is."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

# A name in the registry, `rsi_hosts.HOSTS`.
HostName = str
# `rules` is the one rules file, and a `rule` is one of the further files that some hosts load beside it.
Component = Literal[
    "rules", "prompt", "skill", "script", "system", "rule", "memory", "tool", "subagent", "middleware"
]
DEFAULT_COMPONENTS: tuple[Component, ...] = ("rules", "prompt", "skill", "script")
# What the host or the agent executes.
CODE: tuple[Component, ...] = ("script", "middleware")
# What every request to the model carries.
ALWAYS_ON: tuple[Component, ...] = ("rules", "rule", "system")
# No host loads these by itself, so the rules file points to each.
POINTED_TO: tuple[Component, ...] = ("memory", "tool")
# Each component's paths, in which NAME is one name and FILE any path. A new file goes in the first.
Places = dict[Component, tuple[str, ...]]
_SUITE = "rsi-suite.toml"
# The file at the top of every export, and the endings of an export that is an archive.
EXPORT_MARKER = "rsi-history.json"
EXPORT_ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
_WILDCARDS = {"NAME": "[^/]+", "FILE": ".+"}


@dataclass(frozen=True)
class Layout:
    host: HostName
    # The host's own folder in a project.
    folder: str
    # In the host's order of preference: the first that exists hides the others.
    rules_names: tuple[str, ...]
    default_rules: str
    places: Places
    # Where a host that starts with these variables keeps the user's models and logins. It may begin with `~/`.
    agent_folder: Callable[[Mapping[str, str]], str]
    # Files in the home folder with the user's settings for rsi. The agent folder's settings.json overrides them.
    user_settings: tuple[str, ...] = ()
    # The names of the agent's tools, which a harness may mention as if they were programs.
    tools: tuple[str, ...] = ()

    @property
    def settings(self) -> str:
        return f"{self.folder}/settings.json"

    @property
    def suite(self) -> str:
        return f"{self.folder}/{_SUITE}"

    @property
    def skills(self) -> str:
        return self.tops("skill")[0]

    def tops(self, component: Component) -> list[str]:
        """The files and folders that hold a component. There are none if the host lacks it."""
        return [re.split("/(?:NAME|FILE)", path)[0] for path in self.places.get(component, ())]

    @cached_property
    def surface_tops(self) -> tuple[str, ...]:
        """The files and folders that hold every component but the rules file."""
        return tuple(dict.fromkeys(top for component in self.places for top in self.tops(component)))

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

    def is_used_in(self, project: Path) -> bool:
        """A folder that holds only `harness` does not count: `rsi export` makes that, whichever the host."""
        try:
            return [path.name for path in (project / self.folder).iterdir()] != ["harness"]
        except OSError:
            return False


def is_suite(path: str) -> bool:
    """Only the file's name counts, since a host's folder may be a link to any other folder."""
    return path.rpartition("/")[2] == _SUITE
