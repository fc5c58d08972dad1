"""How both hosts load a project."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Literal

from pydantic import ValidationError

from rsi_core.harness import skills
from rsi_core.harness.layout import ALWAYS_ON, Layout
from rsi_core.harness.loading.host_files import IGNORE_FILES, Search
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Surface
from rsi_core.metering.prices import Prices
from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.pi_family import agent_folder, declared, model_keys, resources
from rsi_hosts.protocol import Endpoint, Install, Launch, Loading, Model

DISABLED = re.compile(r"---\n(?:(?!---).*\n)*?enabled: *false")
_UNSENT = re.compile(r"\A---\n.*?\n---|<!--.*?-->", re.S)
# A host may put a file's content in the place of such a mention.
_IMPORT = re.compile(r"(?<!\S)@\S+")
# The hosts do not start without a model. This one is never called.
_NO_MODEL = Model("none", "none", Prices(), context_window=128_000, max_tokens=8192)


class _Printed(Listing):
    """A line from loaded.mjs."""

    type: Literal["rsi_loaded"]


class FamilyLoading(Loading, ABC):
    layout: ClassVar[Layout]
    install: ClassVar[Install]
    # Besides the rules file, what the host loads from the project's folder and from each above it.
    inherited: ClassVar[tuple[str, ...]]
    settings_files: ClassVar[tuple[str, ...]]
    # The keys that say what is loaded. The others can hold secrets, or commands that the host would run.
    keys: ClassVar[tuple[str, ...]]

    @abstractmethod
    def _take_settings(self, search: Search, values: dict[str, Any]) -> dict[str, Any]:
        """Take what one file of settings names. Returns what may be sent of the settings themselves."""

    def collect(self, search: Search) -> None:
        project = PurePosixPath(search.subdir)
        for level in (project, *project.parents):
            for name in (*self.layout.rules_names, *self.inherited):
                resources.take(search, str(level / name))
        for name in self.settings_files:
            if real := search.reach(posixpath.join(search.subdir, name)):
                stated = declared.read(search.root / real)
                if values := {key: stated[key] for key in self.keys if key in stated}:
                    search.found.settings[real] = declared.serialised(
                        name, self._take_settings(search, values)
                    )

    def is_carried(self, path: str) -> bool:
        is_rules = posixpath.basename(path) in (*self.layout.rules_names, *resources.BARE_RULES)
        return is_rules or resources.is_in_agent_folder(path)

    def has_extensions(self, project: Path) -> bool:
        settings = (declared.read(project / name) for name in self.settings_files)
        return any(each.get("packages") or each.get("extensions") for each in settings)

    def model_choice(self, locate: Callable[[str], Path | None]) -> ModelChoice:
        own = (name for name in self.settings_files if name.startswith(f"{self.layout.folder}/"))
        return model_keys.read({name: path for name in own if (path := locate(name))})

    def is_inert(self, path: str) -> bool:
        return path.endswith(resources.TEXTS) or posixpath.basename(path) in IGNORE_FILES

    def _list_only(self, folder: Path, flags: list[str], variables: Mapping[str, str]) -> Launch:
        env = self.install.configure(folder, _NO_MODEL, Endpoint("http://rsi.invalid", "none"))
        argv = ["--mode", "rpc", "--model", _NO_MODEL.name, *agent_folder.listing_flags(extensions=False)]
        return Launch([*argv, *flags], {**env, "RSI_ONLY_LIST": "1", **variables})

    def listing(self, output: bytes) -> Listing | None:
        for line in output.split(b"\n"):
            with suppress(ValidationError):
                return _Printed.model_validate_json(line)
        return None

    def listed_as(self, surface: Surface, path: str) -> str | None:
        file = surface.files[path]
        if surface.component(path) == "skill" and (skill := skills.read(file)).description:
            return None if DISABLED.match(file.text) else f"skill:{skill.name or skills.folder_name(path)}"
        return None

    def sent_texts(self, surface: Surface, path: str) -> Iterator[str]:
        component, file = surface.component(path), surface.files[path]
        on_demand = component == "rule" and not re.search(r"^alwaysApply: *true", file.text, re.M)
        if component == "skill" or (on_demand and skills.description(file)):
            if skills.is_offered(file):
                yield str(skills.description(file))
        elif component in ALWAYS_ON:
            yield from _IMPORT.sub("\n", _UNSENT.sub("\n", file.text)).split("\n")
