"""The settings by which a project tells its host which model to use."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import HostName
from rsi_core.record import Record
from rsi_core.settings.files import read_object, read_yaml
from rsi_core.text import storable

_Text = Annotated[str, AfterValidator(storable)]
# To omp a bare `off` in YAML is a word, and to PyYAML it is false.
_Level = Annotated[_Text, BeforeValidator(lambda level: "off" if level is False else level)]
# omp lets an entry of such a list apply only under certain paths.
_Scoped = list[_Text | dict[_Text, _Text | list[_Text]]]
# A later file wins.
_FILES: dict[HostName, dict[str, Callable[[Path], dict[str, Any]]]] = {
    "pi": {".pi/settings.json": read_object},
    "omp": {".omp/settings.json": read_object, ".omp/config.yml": read_yaml},
}


class ModelKeys(Record):
    """A worker hands these to a host outside the sandbox, so no key that loads or runs anything may be added."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="ignore")

    enabled_models: _Scoped | None = None
    default_thinking_level: _Level | None = None
    # Only pi reads these.
    default_provider: _Text | None = None
    default_model: _Text | None = None
    model_thinking_levels: dict[_Text, _Text] | None = None
    # Only omp reads these.
    model_roles: dict[_Text, _Text | list[_Text] | None] | None = None
    model_provider_order: list[_Text] | None = None
    disabled_providers: _Scoped | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class ModelChoice(Record):
    keys: ModelKeys = ModelKeys()
    # The files that hold the keys, as messages name them.
    source: _Text = ""
    # The folder that the user stood in. A run on a URL has none.
    cwd: _Text | None = None


def parse(values: dict[str, Any], source: object) -> ModelKeys:
    try:
        return ModelKeys.model_validate(values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise SettingsError(
            f'{source}: "{key}" cannot be {json.dumps(values[key], default=str):.60}, '
            "so it is not known which model the project is meant for."
        ) from None


def merged(layers: Iterable[ModelKeys]) -> dict[str, Any]:
    """As both hosts merge settings: objects key by key, and anything else whole."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.stated.items():
            values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
    return values


def read(host: HostName, locate: Callable[[str], Path | None]) -> ModelChoice:
    """`locate` finds a file of the project, or returns None for one that must not be read."""
    files = {path: reader for name, reader in _FILES[host].items() if (path := locate(name))}
    found = {path: keys for path, reader in files.items() if (keys := parse(reader(path), path)).stated}
    return ModelChoice(
        keys=ModelKeys.model_validate(merged(found.values())), source=" and ".join(map(str, found))
    )
