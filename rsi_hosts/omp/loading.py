"""How oh-my-pi loads a project."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from rsi_core.harness.loading.host_files import Search, is_barred
from rsi_core.harness.surface import Surface
from rsi_hosts.omp.install import INSTALL
from rsi_hosts.omp.layout import LAYOUT
from rsi_hosts.omp.quiet import NO_EXTRAS, QUIET, offline
from rsi_hosts.pi_family import declared, resources
from rsi_hosts.pi_family.loading import DISABLED, FamilyLoading
from rsi_hosts.protocol import Launch

# omp lists its skills only while it offers them as commands.
LIST_SKILLS = {"skills": {"enableSkillCommands": True}}
_READ_FOLDERS = [folder for folder in resources.AGENT_FOLDERS if folder != ".pi"]
_PLUGINS = ".omp/plugins"
# Under "settings" these hold what the user has given each plugin, API keys included.
_PLUGIN_STATES = (f"{_PLUGINS}/omp-plugins.lock.json", ".omp/plugin-overrides.json")
# omp holds such a rule back until the model's output meets its condition.
_TRIGGERED = re.compile(r"---\n(?:(?!---).*\n)*?(?:condition|astCondition|ttsr_trigger|ttsrTrigger):")


class _Loading(FamilyLoading):
    layout = LAYOUT
    install = INSTALL
    inherited = (
        *(f"{top}/{name}" for top in _READ_FOLDERS for name in ("skills", "rules", "RULES.md", "SYSTEM.md")),
        *(".github/instructions", ".gemini/system.md", *resources.BARE_RULES),
    )
    # omp also reads the settings that a project keeps for other agents.
    settings_files = (
        *(LAYOUT.settings, ".omp/config.yml"),
        *(".claude/settings.json", ".cursor/settings.json", ".gemini/settings.json"),
    )
    keys = (
        *("skills", "skillful", "commands", "ttsr", "extensions"),
        *("disabledExtensions", "disabledProviders", "enabledProviders"),
    )

    def collect(self, search: Search) -> None:
        super().collect(search)
        _take_plugins(search)

    def _take_settings(self, search: Search, values: dict[str, Any]) -> dict[str, Any]:
        if isinstance(skills := values.get("skills"), dict):
            for entry in declared.paths(skills.get("customDirectories")):
                search.found.outside += search.named(search.subdir, entry, resources.take)
        for entry in declared.paths(values.get("extensions")):
            search.named(search.subdir, entry, resources.take_package)
        return values

    def has_extensions(self, project: Path) -> bool:
        return super().has_extensions(project) or (project / _PLUGINS).exists()

    def trusts(self, project: Path, agent_folder: Path) -> bool:
        return True

    def list_only(self, folder: Path, repository: Path) -> Launch:
        (overlay := folder / "overlay.yml").write_text(json.dumps({**QUIET, **LIST_SKILLS}))
        return self._list_only(folder, [*NO_EXTRAS, "--config", str(overlay)], offline())

    def sent_texts(self, surface: Surface, path: str) -> Iterator[str]:
        component, text = surface.component(path), surface.files[path].text
        is_disabled = component in ("skill", "rule") and DISABLED.match(text)
        if not is_disabled and not (component == "rule" and _TRIGGERED.match(text)):
            yield from super().sent_texts(surface, path)


def _take_plugins(search: Search) -> None:
    found = search.found
    search.walk(posixpath.join(search.subdir, _PLUGINS), bool, packages=True)
    for name in _PLUGIN_STATES:
        if real := search.reach(posixpath.join(search.subdir, name)):
            found.files.pop(real, None)
            if not is_barred(PurePosixPath(real)) and (values := declared.read(search.root / real)):
                found.settings[real] = declared.serialised(name, values | {"settings": {}})
    registry = search.reach(posixpath.join(search.subdir, _PLUGINS, "installed_plugins.json"))
    # omp keeps a marketplace's plugins in the user's home, even those that one project installs.
    if registry and isinstance(names := declared.read(search.root / registry).get("plugins"), dict):
        found.files.pop(registry, None)
        search.leaving += names


LOADING = _Loading()
