"""Which model pi starts on in a project, and whether that is the one that its settings ask for."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.text import one_line
from rsi_hosts.pi.layout import LAYOUT
from rsi_hosts.pi_family import model_keys
from rsi_hosts.pi_family.model_keys import ModelKeys

DESCRIBE = Path(__file__).with_name("describe.mjs")


@dataclass(frozen=True)
class Answer:
    """What describe.mjs printed, and what pi wrote to stderr."""

    fields: dict[str, Any]
    errors: str

    @property
    def known(self) -> list[str]:
        return list(self.fields.get("known", []))

    @property
    def name(self) -> str | None:
        """pi only warns about a model that it does not know, and then calls it at another model's prices."""
        name = "{provider}/{id}".format_map(model) if (model := self.fields.get("model")) else None
        return name if name in self.known else None


def settings_only_project(parent: Path, choice: ModelChoice) -> Path:
    """A folder to start pi in. It has the project's choice of model, and none of the project's code."""
    settings = parent / "model-choice" / LAYOUT.settings
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(json.dumps(model_keys.of(choice).stated))
    return settings.parents[1]


def replaced_default(
    answer: Answer, own: ModelKeys, own_file: Path, project: ModelChoice
) -> SettingsError | None:
    """pi replaces a default that it cannot use by any model that has a key, which may be a hosted one."""
    values = model_keys.merged([own, model_keys.of(project)])
    provider, model, patterns = (
        values.get(key) for key in ("defaultProvider", "defaultModel", "enabledModels")
    )
    default = f"{provider}/{model}" if provider and model else None
    if default and default == answer.name:
        return None
    if default and not (patterns and default in answer.known):
        asked, keys = default, {"defaultProvider", "defaultModel"}
    elif patterns and f'No models match pattern "{patterns[0]}"' in answer.errors:
        asked, keys = patterns[0], {"enabledModels"}
    else:
        return None
    source = project.source if keys & project.keys.keys() else own_file
    warning = re.search(r"(?m)^(?:Warning|Error): (?!No models match)(.+)", answer.errors)
    return SettingsError(
        f'{source} asks for the model "{asked}", but pi does not have it, has no key or login for it, or gets it '
        f"from a project's extension.{f' pi said: {one_line(warning[1], 300)}' if warning else ''} "
        f"rsi does not send the project to {answer.name or 'another model'} instead. "
        "Correct the setting, or choose a model",
        terminal="with --model.",
        page="when you start the run.",
    )
