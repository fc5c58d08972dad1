"""The keys of both hosts' settings that choose a model."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from rsi_core.errors import SettingsError
from rsi_core.record import Record
from rsi_core.settings.files import read_object, read_yaml
from rsi_core.settings.model_choice import ModelChoice, Text

# To omp a bare `off` in YAML is a word, and to PyYAML it is false.
_Level = Annotated[Text, BeforeValidator(lambda level: "off" if level is False else level)]
# omp lets an entry of such a list apply only under certain paths.
_Scoped = list[Text | dict[Text, Text | list[Text]]]


class ModelKeys(Record):
    """A worker hands these to a host outside the sandbox, so no key that loads or runs anything may be added."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="ignore")

    enabled_models: _Scoped | None = None
    default_thinking_level: _Level | None = None
    # Only pi reads these.
    default_provider: Text | None = None
    default_model: Text | None = None
    model_thinking_levels: dict[Text, Text] | None = None
    # Only omp reads these.
    model_roles: dict[Text, Text | list[Text] | None] | None = None
    model_provider_order: list[Text] | None = None
    disabled_providers: _Scoped | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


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


def of(choice: ModelChoice) -> ModelKeys:
    return parse(choice.keys, choice.source)


def read(files: Mapping[str, Path]) -> ModelChoice:
    """`files` has each file's real path by its name in the project. A later file wins."""
    parsed = {
        path: parse((read_yaml if name.endswith(".yml") else read_object)(path), path)
        for name, path in files.items()
    }
    found = {path: keys for path, keys in parsed.items() if keys.stated}
    return ModelChoice(keys=merged(found.values()), source=" and ".join(map(str, found)))
