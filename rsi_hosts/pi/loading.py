"""How pi loads a project."""

import posixpath
import re
from pathlib import Path
from typing import Any

from rsi_core.harness.loading.host_files import Search
from rsi_core.harness.surface import Surface
from rsi_core.settings.files import read_object
from rsi_hosts.pi import packages
from rsi_hosts.pi.install import INSTALL
from rsi_hosts.pi.layout import LAYOUT
from rsi_hosts.pi_family import declared, resources
from rsi_hosts.pi_family.layout import SHARED_SKILLS
from rsi_hosts.pi_family.loading import FamilyLoading
from rsi_hosts.protocol import Launch


class _Loading(FamilyLoading):
    layout = LAYOUT
    install = INSTALL
    inherited = (SHARED_SKILLS,)
    settings_files = (LAYOUT.settings,)
    keys = ("packages", "extensions", "skills", "prompts")

    def _take_settings(self, search: Search, values: dict[str, Any]) -> dict[str, Any]:
        # pi resolves a path from its own folder.
        base = posixpath.join(search.subdir, LAYOUT.folder)
        # A pattern only filters the skills that the other entries name.
        folders = [entry for entry in declared.texts(values.get("skills")) if not re.search(r"[*?]", entry)]
        for entry in declared.paths(folders):
            search.found.outside += search.named(base, entry, resources.take)
        for entry in declared.paths(values.get("prompts")):
            search.named(base, entry, resources.take)
        for entry in declared.paths(values.get("extensions")):
            search.named(base, entry, resources.take_package)
        if "packages" in values:
            values["packages"] = packages.without_logins(values["packages"])
            packages.take(search, base, values["packages"])
        return values

    def trusts(self, project: Path, agent_folder: Path) -> bool:
        """pi ignores the settings of a folder that the user has declined to trust. The nearest decision counts."""
        decisions = read_object(agent_folder / "trust.json")
        for each in (project, *project.parents):
            if isinstance(trusted := decisions.get(str(each)), bool):
                return trusted
        return read_object(agent_folder / "settings.json").get("defaultProjectTrust") != "never"

    def is_inert(self, path: str) -> bool:
        # omp runs the tools that a package's manifest names, even with extensions off. pi does not.
        return super().is_inert(path) or posixpath.basename(path) == "package.json"

    def list_only(self, folder: Path, repository: Path) -> Launch:
        return self._list_only(folder, ["--offline", "--approve", "--no-mcp", "--no-session"], {})

    def listed_as(self, surface: Surface, path: str) -> str | None:
        if surface.component(path) == "prompt":
            return posixpath.basename(path).removesuffix(".md")
        return super().listed_as(surface, path)


LOADING = _Loading()
