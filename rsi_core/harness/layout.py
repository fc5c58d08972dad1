"""Where a host keeps a project's harness, and which component of it each file is."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from rsi_core.settings.places import SUITE

# A name in the registry, `rsi_hosts.HOSTS`.
HostName = str
# `rules` is a rules file at the project's root, `nested` one in a folder below, and `import` a file that either names
# with `@`. A `rule` is one of the further files that some hosts load from a folder of their own.
Component = Literal[
    "rules",
    "nested",
    "import",
    "prompt",
    "skill",
    "script",
    "system",
    "rule",
    "memory",
    "tool",
    "subagent",
    "middleware",
    "hook",
    "settings",
]
DEFAULT_COMPONENTS: tuple[Component, ...] = ("rules", "nested", "prompt", "skill", "script")
# Trials compare these, and no model may change them.
FROZEN: tuple[Component, ...] = ("hook", "settings")
EDITABLE_BY_PEOPLE: tuple[Component, ...] = tuple(each for each in get_args(Component) if each not in FROZEN)
# What the host or the agent executes.
CODE: tuple[Component, ...] = ("script", "middleware", "hook")
# What every request to the model carries, unless it is scoped to paths. `Surface.always_on` has the files.
ALWAYS_ON: tuple[Component, ...] = ("rules", "rule", "system")
# The components whose whole text the host puts before the model, at once or later.
TEXTS: tuple[Component, ...] = ("rules", "nested", "import", "rule", "system")
# No host loads these by itself, so the rules file points to each.
POINTED_TO: tuple[Component, ...] = ("memory", "tool")
# Each component's paths, in which NAME is one name and FILE any path. A new file goes in the first.
Places = dict[Component, tuple[str, ...]]
_SUITE = "rsi-suite.toml"
# The file at the top of every export, and the endings of an export that is an archive.
EXPORT_MARKER = "rsi-history.json"
EXPORT_ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
_WILDCARDS = {"NAME": "[^/]+", "FILE": ".+"}


class Loadable(NamedTuple):
    """A file of the harness, as a host's settings can name it."""

    component: Component
    path: str
    # Only a skill has one.
    name: str
    from_root: str


@dataclass(frozen=True)
class Layout:
    host: HostName
    # The host's own folder in a project.
    folder: str
    # In the host's order of preference: the first that exists hides the others, except for `rules_together`.
    rules_names: tuple[str, ...]
    default_rules: str
    places: Places
    # Where a host that starts with these variables keeps the user's models and logins. It may begin with `~/`.
    agent_folder: Callable[[Mapping[str, str]], str]
    # Whether rsi's settings may lie in the host's own `settings.json` files, and the suite in its folder.
    holds_rsi_files: bool = False
    # Files in the home folder with the user's settings for rsi. The agent folder's settings.json overrides them.
    user_settings: tuple[str, ...] = ()
    # The names of the agent's tools, which a harness may mention as if they were programs.
    tools: tuple[str, ...] = ()
    # Those of `rules_names` that the host reads all at once. Only if none exists does it read the others, also at once.
    rules_together: tuple[str, ...] = ()
    # The rules files that the host takes from the folders below the project's, once the agent reads a file there.
    nested_names: tuple[str, ...] = ()
    # The folders that it takes from there too. Editors do not change them.
    nested_tops: tuple[str, ...] = ()
    # Those of `rules_names` that hold one person's rules, and not the team's.
    personal_rules: tuple[str, ...] = ()
    # The key in the settings that names further rules files, for a project that has none of `rules_names`.
    fallback_key: str | None = None
    # Reads that list from a user's agent folder. `fallback_names` then holds it, for a project that has none.
    users_fallbacks: Callable[[Path], tuple[str, ...]] = lambda _: ()
    fallback_names: tuple[str, ...] = ()
    # How many steps of `@path` the host follows from a rules file.
    import_depth: int = 0
    # The key in a `rule`'s frontmatter that holds it back until the agent reads a matching file.
    scope_key: str | None = None
    # Files and folders that the host loads too, such as other agents' skills. Editors do not change them.
    borrowed: tuple[str, ...] = ()
    # The host's files in a project that are personal or hold logins. They never leave the user's machine.
    private: tuple[str, ...] = ()
    # The folders of a repository in which the host keeps working files of its own. They are no agent's work.
    scratch: tuple[str, ...] = ()
    # The further files and folders that one file of settings has the host load, from the project's folder.
    named_by: Callable[[Mapping[str, Any]], Iterable[str]] = lambda _settings: ()
    # Keys at any depth of the settings: those that set variables, and those whose whole value may be secret.
    variable_keys: tuple[str, ...] = ("env",)
    secret_keys: tuple[str, ...] = ("mcpServers",)
    # The keys of a skill's, prompt's or subagent's frontmatter that act as hooks or settings.
    frozen_keys: tuple[str, ...] = ()
    # Whether the host, when a skill or a prompt is used, attaches each `@path` in it and runs each !`command`.
    expands_skills: bool = False
    # For a subagent in TOML: the strings that it must have, and the other keys that override no setting of the host.
    subagent_keys: tuple[str, ...] = ()
    subagent_options: tuple[str, ...] = ()
    # Whether the host drops a skill whose frontmatter has no description.
    needs_description: bool = True
    # Whether it may load a skill whose frontmatter is not valid YAML.
    mends_frontmatter: bool = True
    # Whether it drops a SKILL.md that is a link, or that begins with a byte-order mark.
    needs_plain_skill_file: bool = False
    # Whether it may take a Markdown file that lies directly in a folder of skills for a skill.
    takes_loose_skills: bool = True
    # Whether it lists both of two skills that have the same name.
    lists_namesakes: bool = False
    # Whether it leaves HTML comments out of the rules.
    strips_comments: bool = False
    # With these files of the project's settings: whether it shows the model more of a skill than its name, and
    # after how many bytes it cuts the rules off.
    describes_skills: Callable[[Sequence[Mapping[str, Any]]], bool] = lambda _settings: True
    rules_limit: Callable[[Sequence[Mapping[str, Any]]], int | None] = lambda _settings: None
    # The host may drop a rules file of more bytes than this.
    largest_rules: int | None = None
    # After how many characters it may cut off a nested rules file, and, with these settings, a skill's description.
    longest_nested: int | None = None
    longest_description: Callable[[Sequence[Mapping[str, Any]]], int | None] = lambda _settings: None
    # The key in one file of settings that keeps the host from loading a file, if there is one.
    excluded_by: Callable[[Mapping[str, Any], Loadable], str | None] = lambda _settings, _file: None
    # The ignore files that can keep it from finding the file at this path, nearest first.
    ignore_files: Callable[[Component, str], Iterable[str]] = lambda _component, _path: ()

    @property
    def settings(self) -> str:
        return f"{self.folder}/settings.json"

    @property
    def suite(self) -> str:
        return f"{self.folder}/{_SUITE}" if self.holds_rsi_files else SUITE

    @property
    def skills(self) -> str:
        return self.tops("skill")[0]

    def tops(self, component: Component) -> list[str]:
        """The files and folders that hold a component. There are none if the host lacks it."""
        paths = self.places.get(component, ())
        return list(dict.fromkeys(re.split("/(?:NAME|FILE)", path)[0] for path in paths))

    def preferring(self, tops: Iterable[str]) -> "Layout":
        """The same layout, in which a new file goes under one of these folders if its component has a place there."""
        if not (starts := tuple(f"{top}/" for top in tops)):
            return self
        places = {
            component: tuple(sorted(paths, key=lambda path: not path.startswith(starts)))
            for component, paths in self.places.items()
        }
        return replace(self, places=places)

    def rules_read(self, exists: Callable[[str], bool]) -> list[str]:
        """Which of `rules_names` the host reads, in a folder where these exist."""
        present = list(filter(exists, self.rules_names))
        together = [name for name in present if name in self.rules_together]
        return (together or present) if self.rules_together else present[:1]

    def nested_read(self, paths: Sequence[str], at_root: Sequence[str]) -> list[str]:
        """Which of these files below the root the host would read, given the rules files that it reads at the root."""
        present = set(paths)

        def is_read(path: str) -> bool:
            if (folder := self.nested_folder(path)) is None:
                return True
            read = self.rules_read(lambda name: name in at_root or f"{folder}/{name}" in present)
            return path.removeprefix(f"{folder}/") in read

        return list(filter(is_read, paths))

    def nested_folder(self, path: str) -> str | None:
        """The folder that a nested rules file is about, or None if the path is no such file."""
        if path in self.rules_names or any(path.startswith(f"{top}/") for top in self.surface_tops):
            return None
        folders = (path.removesuffix(f"/{name}") for name in self.nested_names if path.endswith(f"/{name}"))
        return min(folders, key=len, default=None)

    @cached_property
    def surface_tops(self) -> tuple[str, ...]:
        """The files and folders that hold every component with a fixed place, but for the rules files."""
        own = (top for component in self.places for top in self.tops(component))
        return tuple(dict.fromkeys((*own, *self.borrowed)))

    @cached_property
    def _patterns(self) -> list[tuple[Component, re.Pattern[str]]]:
        return [
            (component, re.compile(re.sub("NAME|FILE", lambda found: _WILDCARDS[found[0]], re.escape(path))))
            for component, paths in self.places.items()
            for path in paths
        ]

    def component(self, path: str, rules: str) -> Component | None:
        """What a change to `path` would change, as far as the path alone says. `Surface.component` knows more."""
        if path == rules:
            return "rules"
        if self.nested_folder(path):
            return "nested"
        return next((component for component, pattern in self._patterns if pattern.fullmatch(path)), None)

    def is_used_in(self, project: Path) -> bool:
        """A folder that holds only `harness` does not count: `rsi export` makes that, whichever the host."""
        try:
            return [path.name for path in (project / self.folder).iterdir()] != ["harness"]
        except OSError:
            return False


def is_within(path: str, tops: Iterable[str]) -> bool:
    return any(path == top or path.startswith(f"{top}/") for top in tops)


def is_suite(path: str) -> bool:
    """Whether it is a default suite. In a host's folder only the name counts, since that folder may be a link."""
    return f"/{path.lower()}".endswith((f"/{_SUITE}", f"/{SUITE}"))
