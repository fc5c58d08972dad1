"""Gathering a run's settings from files, variables and flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from rsi_cli.project import host, user_settings
from rsi_cli.project.location import Project
from rsi_core.errors import SettingsError
from rsi_core.settings import places
from rsi_core.settings.files import SettingsFile
from rsi_core.settings.schema import MODEL_KEYS, Layer, Resolved, stated_in
from rsi_core.wire.requests import Scenario
from rsi_hosts import choice

_ACTIVE_MODEL = "RSI_ACTIVE_MODEL"
_VARIABLES = {"PI_RSI_MAX_USD": "maxUsd", "PI_RSI_MAX_MINUTES": "maxRunMinutes"}
_FLAGS = {
    "k": ["k"],
    "mode": ["mode"],
    "model": MODEL_KEYS,
    "editor_model": ["editorModel"],
    "max_usd": ["maxUsd"],
    "repo_max_usd": ["maxUsd"],
    "verifier": ["verifier"],
    "setup": ["setup"],
    "max_minutes": ["maxRunMinutes"],
}


def files(project: Project | None) -> list[Layer]:
    """The user's files, then the project's."""
    found = _read(user_settings.files(project.host if project else host.named() or user_settings.host()))
    found += of_project(project) if project else []
    return found + _active_model(found)


def _active_model(found: list[Layer]) -> list[Layer]:
    """The model of the session in which `/rsi` was typed is used where no file names a model."""
    stated = {key: value for layer in found for key, value in layer.values.items()}
    model, unnamed = os.environ.get(_ACTIVE_MODEL), [key for key in MODEL_KEYS if not stated.get(key)]
    return [Layer(source=_ACTIVE_MODEL, values=dict.fromkeys(unnamed, model))] if model and unnamed else []


def of_project(project: Project) -> list[Layer]:
    return [layer.on(project.layout) for layer in _read(project.own_files.settings(project.host))]


def _read(files: list[SettingsFile]) -> list[Layer]:
    found = [
        Layer(source=file.source, values=values, host=file.host) for file in files if (values := file.read())
    ]
    for layer in found:
        choice.named_in(layer.values, layer.source)
        if "hosts" in layer.values:
            choice.others(stated_in(layer).get("hosts", []), None, layer.source)
    return found


def library(project: Project, resolved: Resolved) -> Path:
    """The folder that `libraryDir` names, or else the default one that the project has, or that suits its host."""
    if "libraryDir" in resolved.sources:
        return project.folder / resolved.settings.library_dir
    new, old = project.folder / places.LIBRARY, project.folder / places.OLD_LIBRARY
    return next(filter(os.path.isdir, (new, old)), None) or (old if project.layout.holds_rsi_files else new)


def overrides(flags: Mapping[str, object]) -> list[Layer]:
    """The variables, then the flags that were given."""
    layers = []
    for variable, key in _VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            try:
                layers.append(Layer(source=variable, values={key: float(text)}))
            except ValueError:
                raise SettingsError(f'{variable} should be a number such as 2.5, not "{text}"') from None
    return layers + of_flags(flags)


def of_flags(flags: Mapping[str, object]) -> list[Layer]:
    return [
        Layer(source=f"--{flag.replace('_', '-')}", values=dict.fromkeys(_FLAGS[flag], value))
        for flag, value in flags.items()
        if value is not None
    ]


def fake_scenario(flag: bool) -> Scenario | None:
    wanted = os.environ.get("PI_RSI_FAKE", "").strip().lower()
    if wanted not in ("", "0", "false", "1", "true"):
        raise SettingsError(f'PI_RSI_FAKE should be 1 or 0, not "{wanted}"')
    if not flag and wanted not in ("1", "true"):
        return None
    named = os.environ.get("PI_RSI_FAKE_SCENARIO") or "valid"
    scenarios: tuple[Scenario, ...] = get_args(Scenario)
    if named not in scenarios:
        raise SettingsError(f'PI_RSI_FAKE_SCENARIO should be one of {", ".join(scenarios)}, not "{named}"')
    return named
