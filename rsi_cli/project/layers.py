"""Gathering a run's settings from files, variables and flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import rsi_hosts
from rsi_cli.project import host
from rsi_cli.project.location import Project
from rsi_core.errors import SettingsError
from rsi_core.settings.files import read_rsi_object
from rsi_core.settings.schema import Layer
from rsi_core.wire.requests import Scenario

_ACTIVE_MODEL = "RSI_ACTIVE_MODEL"
_VARIABLES = {"PI_RSI_MAX_USD": "maxUsd", "PI_RSI_MAX_MINUTES": "maxRunMinutes"}
_FLAGS = {
    "k": ["k"],
    "mode": ["mode"],
    "model": ["solverModel", "editorModel"],
    "max_usd": ["maxUsd"],
    "repo_max_usd": ["maxUsd"],
    "verifier": ["verifier"],
    "setup": ["setup"],
    "max_minutes": ["maxRunMinutes"],
}


def files(project: Project | None) -> list[Layer]:
    """The user's files, then the project's."""
    layout = project.layout if project else rsi_hosts.layout_of(host.named())
    paths = [Path.home() / name for name in layout.user_settings]
    paths.append(host.agent_folder(layout.host) / "settings.json")
    found = _read(paths) + (of_project(project) if project else [])
    return found + _active_model(found)


def _active_model(found: list[Layer]) -> list[Layer]:
    """The model of the session in which `/rsi` was typed is used where no file names a model."""
    stated = {key: value for layer in found for key, value in layer.values.items()}
    model, unnamed = os.environ.get(_ACTIVE_MODEL), [key for key in _FLAGS["model"] if not stated.get(key)]
    return [Layer(source=_ACTIVE_MODEL, values=dict.fromkeys(unnamed, model))] if model and unnamed else []


def of_project(project: Project) -> list[Layer]:
    return _read([project.folder / project.layout.settings])


def _read(paths: list[Path]) -> list[Layer]:
    return [Layer(source=str(path), values=values) for path in paths if (values := read_rsi_object(path))]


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
