"""How Codex loads a project."""

import html
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import tomli_w

from rsi_core.harness import extent, host_settings, skills
from rsi_core.harness.loading.host_files import Search
from rsi_core.harness.loading.listing import Command, Listing
from rsi_core.harness.surface import Surface
from rsi_core.settings.files import read_toml
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.text import strings_in
from rsi_hosts.codex import agent_folder, config, skill_list, start
from rsi_hosts.codex.layout import AGENT_FOLDER_VARIABLE, LAYOUT
from rsi_hosts.codex.login import ModelKeys
from rsi_hosts.protocol import Endpoint, Launch, Loading

# A listing is read from what Codex tells the model, and needs the part that names the working folder.
LISTED = start.override({"include_environment_context": True})
_SETTINGS = f"{LAYOUT.folder}/{config.FILE}"
# Beside a skill's SKILL.md. It can keep the skill from being listed.
_POLICY = "agents/openai.yaml"
_ONLY_BY_NAME = re.compile(r"""^\s*allow_implicit_invocation: *["']?false""", re.MULTILINE | re.IGNORECASE)
# Codex shortens a description of more than 1,024 characters.
_DESCRIPTION_CHARS = 1000
_CWD = re.compile(r"\A<environment_context>.*?<cwd>(.*?)</cwd>", re.DOTALL)


class _Loading(Loading):
    def collect(self, search: Search) -> None:
        project, stated = PurePosixPath(search.subdir), []
        levels = (project, *project.parents)
        for level in levels:
            if real := search.reach(str(level / _SETTINGS)):
                stated.append(values := host_settings.read(_SETTINGS, search.root / real) or {})
                if kept := config.picked(values, (*config.LOADING_KEYS, "skills.config")):
                    search.found.settings[real] = tomli_w.dumps(kept).encode()
        rules = (*LAYOUT.rules_names, *extent.fallback_rules(LAYOUT, stated))
        for level in levels:
            for name in rules:
                search.walk(str(level / name), bool)
            for top in LAYOUT.tops("skill"):
                search.walk(str(level / top), _is_of_skill)
            for top in LAYOUT.tops("subagent"):
                search.walk(str(level / top), _is_subagent)

    def is_carried(self, path: str) -> bool:
        *folders, name = path.split("/")
        return name in LAYOUT.rules_names or not {LAYOUT.folder, ".agents"}.isdisjoint(folders)

    def has_extensions(self, project: Path) -> bool:
        """A hook cannot send the model's calls elsewhere, and nothing else of a project's runs inside Codex."""
        return False

    def model_choice(self, locate: Callable[[str], Path | None]) -> ModelChoice:
        if (file := locate(_SETTINGS)) is None:
            return ModelChoice()
        keys = config.parse(ModelKeys, read_toml(file), file).model_dump(exclude_none=True)
        return ModelChoice(keys=keys, source=str(file) if keys else "")

    def trusts(self, project: Path, agent_folder: Path) -> bool:
        return config.is_trusted(project, agent_folder)

    def is_inert(self, path: str) -> bool:
        """Codex applies a subagent's file only when it starts the subagent."""
        return path.lower().endswith((".md", f"/{_POLICY}")) or (
            "/agents/" in path and path.endswith(".toml")
        )

    def list_only(self, folder: Path, repository: Path) -> Launch:
        """On Codex's default model, the input holds the tools too, and with them the subagents."""
        users = config.of_user(Path(LAYOUT.agent_folder(os.environ)).expanduser())
        settings = config.picked(users, config.LOADING_KEYS), agent_folder.trusting(str(repository))
        flags = agent_folder.write(folder, Endpoint("http://rsi.invalid", "none"), *settings)
        argv = ["debug", "prompt-input", *flags, *LISTED, *agent_folder.without(["hooks"])]
        return Launch(argv, {AGENT_FOLDER_VARIABLE: str(folder)})

    def listing(self, output: bytes) -> Listing | None:
        texts = list(strings_in(list(_input(output))))
        if not (cwd := next(filter(None, map(_CWD.match, texts)), None)):
            return None
        told = next((text for text in texts if text.startswith("<skills_instructions>")), "")
        entries = list(skill_list.parse(told))
        commands: dict[str, Command] = {}
        for skill, _, whole in entries:
            path = posixpath.relpath(whole, html.unescape(cwd[1]))
            # Codex lists every skill, even if two have the same name.
            name = f"skill:{skill} ({path})" if f"skill:{skill}" in commands else f"skill:{skill}"
            commands[name] = Command(name=name, path=path)
        describes = not entries or any(each.description for each in entries)
        return Listing(commands=list(commands.values()), prompt="\n".join(texts), describes_skills=describes)

    def listed_as(self, surface: Surface, path: str) -> str | None:
        if surface.component(path) != "skill" or _is_only_by_name(surface, path):
            return None
        return f"skill:{skills.read(surface.files[path]).name or skills.folder_name(path)}"

    def sent_texts(self, surface: Surface, path: str) -> Iterator[str]:
        component, file = surface.component(path), surface.files[path]
        if component == "rules":
            yield from file.text.split("\n")
        elif component == "skill" and not _is_only_by_name(surface, path):
            yield (skills.description(file) or "")[:_DESCRIPTION_CHARS]
        elif component == "subagent":
            role = host_settings.parse(path, file.data) or {}
            yield f"{role.get('name', '')}: {role['description']}" if "description" in role else ""


def _is_of_skill(path: PurePosixPath) -> bool:
    return extent.is_resource(str(path)) or path.match(_POLICY)


def _is_subagent(path: PurePosixPath) -> bool:
    return path.suffix == ".toml"


def _is_only_by_name(surface: Surface, path: str) -> bool:
    policy = surface.files.get(posixpath.join(posixpath.dirname(path), _POLICY))
    return bool(policy and _ONLY_BY_NAME.search(policy.text))


def _input(output: bytes) -> Iterator[Any]:
    """What the model is given: one JSON list from `list_only`, or the lines of a session from a load check."""
    for document in [output] if output.startswith(b"[") else output.split(b"\n"):
        with suppress(ValueError, RecursionError):
            match json.loads(document):
                case list(items) | {"type": "response_item", "payload": items}:
                    yield items


LOADING = _Loading()
