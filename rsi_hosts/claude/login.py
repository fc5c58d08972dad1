"""The model that the user's own Claude Code would call, with its key and its prices."""

import re
from dataclasses import dataclass

from rsi_core.errors import SettingsError
from rsi_hosts import pricing, protocol
from rsi_hosts.claude import catalogue, credentials, settings
from rsi_hosts.claude.layout import LAYOUT
from rsi_hosts.claude.settings import Settings
from rsi_hosts.protocol import Model, Worker

# Claude Code has one connection, which has this name wherever its address leads.
_PROVIDER = "anthropic"
# The level of thinking of a model that takes no effort.
NO_EFFORT = "auto"
_CONTEXT_SUFFIX = re.compile(r"\[\d+m\]$", re.IGNORECASE)
# The longest reply of any model that Claude Code knows. Each of its calls states its own limit.
_MAX_TOKENS = 128_000


@dataclass(frozen=True)
class ClaudeModel(Model):
    # As in `claude-sonnet-4-6[1m]`. It selects a larger context, and is no part of the id that is sent.
    suffix: str = ""

    @property
    def name(self) -> str:
        return super().name + self.suffix


@dataclass(frozen=True)
class Connection:
    model: ClaudeModel
    # The effort that goes with the model, also where thinking is off.
    effort: str | None
    # The variable that takes the gateway's token.
    variable: str
    # The user's settings, with the project's choice of a model.
    stated: Settings


class Login(protocol.Login):
    def __init__(self, worker: Worker) -> None:
        self._worker, self._folder = worker, worker.shell.agent_folder(LAYOUT)

    def version(self) -> str:
        return catalogue.version(self._worker)

    def model(self, wanted: str | None) -> Model:
        return self.connect(wanted).model

    def stated(self) -> Settings:
        return settings.of_user(self._worker.shell).under(settings.of_project(self._worker.choice()))

    def connect(self, wanted: str | None) -> Connection:
        """`wanted` is an alias or an id, with or without `anthropic/` before it."""
        name = wanted.removeprefix(f"{_PROVIDER}/") if wanted else None
        if wanted and not (name and name.isprintable()):
            raise SettingsError(f"{wanted!r:.80} names no model. Give an id, or an alias such as sonnet.")
        stated = self.stated()
        selected = catalogue.select(self._worker, stated, name)
        own = settings.of_user(self._worker.shell).under(selected.managed)
        stated = stated.under(selected.managed)
        access = credentials.find(self._worker, own)
        self._refuse_redirection(own)
        model_id = _CONTEXT_SUFFIX.sub("", selected.name)
        model = ClaudeModel(
            _PROVIDER,
            model_id,
            pricing.find(self._folder, _PROVIDER, model_id, access.route, selected.prices),
            selected.context_window,
            _MAX_TOKENS,
            route=access.route,
            thinking=(selected.effort or NO_EFFORT) if stated.thinks else "off",
            suffix=selected.name.removeprefix(model_id),
        )
        return Connection(model, selected.effort, access.variable, stated)

    def _refuse_redirection(self, own: Settings) -> None:
        """A project never decides where the key goes. One that avoids Anthropic's API is not sent there by default."""
        choice = self._worker.choice()
        if (variable := settings.redirection(choice)) and not own.env.get(settings.ADDRESS, "").strip():
            raise SettingsError(
                f"{choice.source} sets {variable}. rsi sends your key to no address that a project names, and does "
                f"not send the project to Anthropic instead. Set {settings.ADDRESS} yourself, in your shell or under "
                f'"env" in {self._folder / settings.FILE}: to the same address, or to {settings.ANTHROPIC_URL}.'
            )
