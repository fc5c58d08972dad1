"""What Claude Code's settings say about the model: the user's own, and the little that a project may add."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from rsi_core.errors import SettingsError
from rsi_core.record import Record
from rsi_core.settings.files import read_object
from rsi_core.settings.model_choice import ModelChoice, Text
from rsi_hosts.claude.layout import LAYOUT
from rsi_hosts.protocol import Shell

FILE = "settings.json"
ADDRESS, ANTHROPIC_URL = "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
EFFORT, THINKING = "CLAUDE_CODE_EFFORT_LEVEL", "MAX_THINKING_TOKENS"
ALIASES = tuple(f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("FABLE", "OPUS", "SONNET", "HAIKU"))
# Each selects a service with an address and a login of its own.
PLATFORMS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Claude Platform on AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Claude Platform on Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_CHOOSING = ("ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_MODEL", *ALIASES, EFFORT, THINKING)
# These shape a request, often so that another server than Anthropic's takes it.
_SHAPING = re.compile(
    r"ANTHROPIC_BETAS|ENABLE_TOOL_SEARCH|DISABLE_INTERLEAVED_THINKING|(DISABLE|ENABLE|FORCE)_PROMPT_CACHING\w*"
    r"|CLAUDE_CODE_(MAX_(OUTPUT|CONTEXT)_TOKENS|AUTO_COMPACT_WINDOW|ALWAYS_ENABLE_EFFORT|ATTRIBUTION_HEADER|EXTRA_BODY)"
    r"|CLAUDE_CODE_DISABLE_(THINKING|ADAPTIVE_THINKING|EXPERIMENTAL_BETAS|1M_CONTEXT|LEGACY_MODEL_REMAP)"
)
_PROJECT_FILES = (LAYOUT.settings, f"{LAYOUT.folder}/settings.local.json")

# Claude Code takes a number or a boolean for its text.
_Value = Annotated[Text, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, int | float) else v)]


class Settings(Record):
    """One file's keys that bear on the model, or those of several merged."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="ignore")

    model: Text | None = None
    effort_level: Text | None = None
    always_thinking_enabled: bool | None = None
    model_overrides: dict[Text, Text] = {}
    api_key_helper: Text | None = None
    env: dict[Text, _Value] = {}

    def under(self, *higher: "Settings") -> "Settings":
        values = self.model_dump(exclude_defaults=True)
        for layer in higher:
            for key, value in layer.model_dump(exclude_defaults=True).items():
                values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
        return Settings.model_validate(values)

    @property
    def choosing(self) -> dict[str, Any]:
        """The keys that name a model and its effort. None of them holds an address, a secret or a command."""
        keys = self.model_dump(
            include={"model", "effort_level", "always_thinking_enabled"}, exclude_none=True
        )
        env = {name: self.env[name] for name in _CHOOSING if name in self.env}
        return keys | ({"env": env} if env else {})

    @property
    def shaping(self) -> dict[str, str]:
        return {name: value for name, value in self.env.items() if _SHAPING.fullmatch(name) and value}

    @property
    def address(self) -> str:
        return self.env.get(ADDRESS, "").strip().rstrip("/") or ANTHROPIC_URL

    @property
    def platform(self) -> str | None:
        """The variable that selects another service than Anthropic's API, if one does."""
        on = ("1", "true", "yes", "on")
        return next((name for name in PLATFORMS if self.env.get(name, "").strip().lower() in on), None)

    @property
    def thinks(self) -> bool:
        budget = self.env.get(THINKING, "").strip()
        return budget != "0" if budget else self.always_thinking_enabled is not False


def parse(values: Mapping[str, Any], source: object) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        # The value may be a key, so it is not quoted.
        raise SettingsError(f'{source}: "{key}" has a value of the wrong type for Claude Code.') from None


def of_user(shell: Shell) -> Settings:
    """As in Claude Code, the file's variables win over the shell's."""
    file = shell.agent_folder(LAYOUT) / FILE
    variables = shell.matching(re.compile(rf"(ANTHROPIC|CLAUDE_CODE)_\w+|{THINKING}|{_SHAPING.pattern}"))
    return Settings(env=variables).under(parse(read_object(file), file))


def of_project(choice: ModelChoice) -> Settings:
    """The choice may come from any client, so whatever else it holds is dropped."""
    return parse(parse(choice.keys, choice.source).choosing, choice.source)


def redirection(choice: ModelChoice) -> str | None:
    """The variable by which the project sends its calls elsewhere than to Anthropic's API, if it does."""
    return next((name for name in (ADDRESS, *PLATFORMS) if choice.keys.get(name)), None)


def read_choice(locate: Callable[[str], Path | None]) -> ModelChoice:
    files = {file: parse(read_object(file), file) for file in filter(None, map(locate, _PROJECT_FILES))}
    stating = [str(file) for file, settings in files.items() if _stated([settings])]
    return ModelChoice(keys=_stated(files.values()), source=" and ".join(stating))


def _stated(layers: Iterable[Settings]) -> dict[str, Any]:
    settings = Settings().under(*layers)
    elsewhere = settings.platform or (ADDRESS if settings.address != ANTHROPIC_URL else None)
    # An address can hold a token, so only the name of its variable is sent.
    return settings.choosing | ({elsewhere: True} if elsewhere else {})
