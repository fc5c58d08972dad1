"""The model that the user's own Codex would call, with its key, its prices and the settings that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import PositiveInt

from rsi_core.errors import SettingsError
from rsi_core.metering.prices import Prices
from rsi_core.settings.model_choice import Text
from rsi_hosts import pricing, protocol
from rsi_hosts.codex import catalogue, config
from rsi_hosts.codex.config import Table
from rsi_hosts.codex.layout import LAYOUT
from rsi_hosts.codex.providers import OPENAI, Providers
from rsi_hosts.protocol import Model, Worker

# `@NAME` in the place of a provider stands for the profile NAME.
_PROFILE = "@"
# What Codex assumes of a model that it does not know.
_UNKNOWN_WINDOW = 272_000
# Codex sends no limit on output and records none, so the gateway adds one of these.
_KNOWN_OUTPUT, _UNKNOWN_OUTPUT = 128_000, 32_768
_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class ModelKeys(Table):
    """All that a project may say about its model. The provider is always the user's choice."""

    model: Text | None = None
    model_reasoning_effort: Text | None = None


class _Settings(ModelKeys):
    model_provider: str = OPENAI
    model_context_window: PositiveInt | None = None
    model_catalog_json: str | None = None
    profile: str | None = None


@dataclass(frozen=True)
class Connection:
    model: Model
    # Those of the user's settings that an agent gets, and the user's own list of models.
    settings: config.Values
    catalogue_file: Path | None
    # The model's levels of reasoning, if Codex knows them.
    levels: Sequence[str]

    def effort(self, thinking: str | None) -> str:
        """Codex's word for a level of thinking. If the model lacks that level, it is the nearest one."""
        wanted = thinking or self.model.thinking
        level = "none" if wanted == "off" else wanted
        if wanted == self.model.thinking or level not in _LEVELS:
            return level
        had = (each for each in self.levels if each in _LEVELS)
        return min(had, key=lambda each: abs(_LEVELS.index(each) - _LEVELS.index(level)), default=level)


class Login(protocol.Login):
    def __init__(self, worker: Worker) -> None:
        self._worker, self.folder = worker, worker.shell.agent_folder(LAYOUT)

    def version(self) -> str:
        return catalogue.version(self._worker)

    def model(self, wanted: str | None) -> Model:
        return self.connect(wanted).model

    def connect(self, wanted: str | None) -> Connection:
        """`wanted` is `MODEL`, `PROVIDER/MODEL`, `@PROFILE` or `@PROFILE/MODEL`."""
        known = catalogue.bundled(self._worker)
        prefix, model_id = _parts(wanted or "")
        profile = self._profile(prefix)
        values = config.of_user(self.folder, profile)
        own, choice = self._settings(values), self._worker.choice()
        project = config.parse(ModelKeys, choice.keys, choice.source)

        providers = Providers(self._worker, self.folder, values)
        provider = own.model_provider if profile or not prefix else prefix
        route = providers.route(provider)
        if file := providers.path(own.model_catalog_json) if own.model_catalog_json else None:
            known = catalogue.read(file)
        model_id = model_id or project.model or own.model or known.default or ""
        if not (model_id and model_id.isprintable()):
            raise SettingsError(f'Codex has no model to use. Set "model" in {self.folder / config.FILE}.')

        entry = known.find(model_id)
        window = own.model_context_window or (entry and entry.context_window) or _UNKNOWN_WINDOW
        prices = pricing.find(self.folder, provider, model_id, route)
        stated_limit = pricing.output_limit(self.folder, model_id)
        limit = stated_limit or (_KNOWN_OUTPUT if entry and not file else min(_UNKNOWN_OUTPUT, window // 4))
        effort = project.model_reasoning_effort or own.model_reasoning_effort
        effort = effort or (entry and entry.default_reasoning_level) or ""
        # A free model needs no limit, and a local server may refuse one that is beyond its context.
        route = replace(route, limitable=bool(stated_limit) or prices != Prices())
        thinking = "off" if effort == "none" else effort
        model = Model(prefix or provider, model_id, prices, window, limit, route=route, thinking=thinking)
        levels = [level.effort for level in entry.supported_reasoning_levels] if entry else []
        return Connection(
            model, config.picked(values, (*config.LOADING_KEYS, *config.CALLING_KEYS)), file, levels
        )

    def _profile(self, prefix: str) -> str | None:
        if not prefix.startswith(_PROFILE):
            return None
        if (name := prefix.removeprefix(_PROFILE)) not in (names := config.profiles(self.folder)):
            raise SettingsError(
                f'Codex has no profile "{name}": there is no {name}{config.PROFILE_ENDING} in {self.folder}. '
                f"It has {', '.join(names) or 'none'}."
            )
        return name

    def _settings(self, values: config.Values) -> _Settings:
        file = self.folder / config.FILE
        settings = config.parse(_Settings, values, file)
        if name := settings.profile:
            raise SettingsError(
                f'{file}: Codex no longer takes "profile". Move that profile into {name}{config.PROFILE_ENDING} '
                f"beside it, and choose it with --model {_PROFILE}{name}."
            )
        return settings


def _parts(wanted: str) -> tuple[str, str]:
    """The provider or profile, and the model. Either may be empty."""
    first, slash, rest = wanted.partition("/")
    return (first, rest) if slash or first.startswith(_PROFILE) else ("", first)
