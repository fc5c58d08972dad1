"""The models, prices and logins that the user's own host has. rsi asks the host for them, and does not guess."""

import difflib
import json
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from rsi_core.errors import SettingsError
from rsi_core.harness.layout import Layout
from rsi_core.metering.calls import PATHS
from rsi_hosts.pi_family.described import Described
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Install, Login, Model, Output, Route, Worker, no_proxy
from rsi_hosts.recent import Recent

# Providers that read more than a key from the environment.
_AMBIENT = {
    "amazon-bedrock": "AWS",
    "google-vertex": "GOOGLE|GCLOUD",
    "azure": "AZURE",
    "cloudflare": "CLOUDFLARE",
}


@dataclass(frozen=True)
class Connection:
    model: Model
    key: str | None = field(repr=False)
    # Whether the key is an access token that pi refreshes.
    refreshed: bool = False
    # Whether pi sends it as a bearer token.
    bearer: bool = False
    # What the host said of the model.
    definition: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass
class _Answers:
    """A cache of the host's answers, since each question starts the host."""

    # By the model that was asked for: its connection, or why there is none.
    answers: dict[str | None, Connection | str] = field(default_factory=dict)
    asking: threading.Lock = field(default_factory=threading.Lock)


_ANSWERS = Recent[_Answers]()


class Account(Login, ABC):
    layout: ClassVar[Layout]
    install: ClassVar[Install]
    # The files of the agent folder that can change an answer.
    files: ClassVar[tuple[str, ...]]

    def __init__(self, worker: Worker) -> None:
        self._worker, self._shell, self.host = worker, worker.shell, self.layout.host
        self.folder = self._shell.agent_folder(self.layout)

    @abstractmethod
    def _connect(self, wanted: str | None) -> Connection: ...

    @abstractmethod
    def _quiet(self) -> dict[str, str]:
        """The variables that keep the host off the network while it is asked."""

    @property
    def no_proxy(self) -> str:
        return no_proxy(self._shell)

    @cached_property
    def binary(self) -> str:
        return self.install.locate(self._shell)

    def version(self) -> str:
        return self.install.describe(self.binary, self._ask([self.binary, "--version"]))

    def model(self, wanted: str | None) -> Model:
        return self.connect(wanted).model

    def connect(self, wanted: str | None) -> Connection:
        choice, changed = self._worker.choice().model_dump_json(), tuple(map(self._changed_at, self.files))
        # The runs of a batch share their shell, and so do all runs on a shared worker.
        known = _ANSWERS.answers.setdefault((self.host, self._worker.shell_id, choice, changed), _Answers())
        while not known.asking.acquire(timeout=0.2):
            self._worker.check_lease()
        try:
            if wanted not in known.answers:
                try:
                    found = self._connect(wanted)
                except SettingsError as refusal:
                    known.answers[wanted] = str(refusal)
                else:
                    known.answers |= dict.fromkeys((wanted, found.model.name), found)
            if isinstance(connection := known.answers[wanted], str):
                raise SettingsError(connection)
        finally:
            known.asking.release()
        route = connection.model.route
        headers = route.headers if route else connection.definition.get("headers", {})
        self._worker.mask(connection.key, headers=headers)
        return connection

    def for_agent(self, name: str) -> Connection:
        """The connection to a model that the run has settled on, with the run's level of thinking."""
        connection = self.connect(name)
        # A host takes a name that it does not have for a pattern.
        if connection.model.name != name:
            raise SettingsError(
                f"{self.host} no longer has {name}, and rsi does not send the project to {connection.model.name} "
                "instead. Bring the model back and resume the run, or start a new one."
            )
        # A level that came with the default, as in `MODEL:high`, is lost when the model is asked for by name.
        thinking = self._worker.thinking(name) or connection.model.thinking
        return replace(connection, model=replace(connection.model, thinking=thinking))

    def ambient(self, provider: str) -> dict[str, str]:
        prefixes = "|".join(prefix for name, prefix in _AMBIENT.items() if provider.startswith(name))
        return self._shell.matching(re.compile(f"({prefixes})_.+")) if prefixes else {}

    def _changed_at(self, name: str) -> int:
        """pi makes an empty auth.json where there is none, which is no change."""
        with suppress(OSError):
            return about.st_mtime_ns if (about := (self.folder / name).stat()).st_size > len("{}") else 0
        return 0

    def _model(
        self,
        described: Described,
        thinking: str,
        key: str | None,
        subscription: bool,
        route: Callable[[str], Route],
    ) -> Model:
        """`key` is None if the gateway cannot use it. `route` may run commands, so it is called only if needed."""
        definition = described.definition
        provider = definition["provider"]
        # A host completes some providers' addresses only as it calls them.
        addressed = re.fullmatch(r"https?://[^{}]+", definition["baseUrl"]) and not self.ambient(provider)
        gated = route(key) if definition["api"] in PATHS and addressed and key and not subscription else None
        model = Model(
            provider,
            definition["id"],
            described.prices(subscription, gated),
            definition["contextWindow"],
            definition["maxTokens"],
            subscription,
            gated,
            thinking,
        )
        if model.route is None and not self._worker.is_local:
            raise SettingsError(
                f"{model.name} cannot pass the gateway, so its key would be in the agent's hands. A shared cluster "
                "needs an API key and one of OpenAI's or Anthropic's dialects."
            )
        return model

    def _unknown(self, wanted: str, known: Sequence[str], listing: str) -> SettingsError:
        near = difflib.get_close_matches(wanted, known, n=3, cutoff=0.4)
        hint = (
            f"The nearest that it has: {', '.join(near)}."
            if near
            else f"`{listing}` shows those that it has."
        )
        return SettingsError(f'{self.host} has no model "{wanted}", or no key or login for it. {hint}')

    def _ask(
        self, argv: Sequence[str], variables: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> Output:
        """Run a program as the user would, with their agent folder, but outside any project."""
        env = {**self._shell.variables, AGENT_FOLDER_VARIABLE: str(self.folder), **self._quiet()}
        return self._worker.run(argv, env | dict(variables or {}), cwd or self._worker.scratch)


def refuse_level(wanted: str | None, model_id: str, thinking: str | None) -> None:
    """Both hosts read `MODEL:high` as a level of thinking."""
    if str(wanted).endswith(level := f":{thinking}") and not model_id.endswith(level):
        raise SettingsError(f'Leave "{level}" out of the model\'s name, and set "thinking" instead.')


def printed_object(output: str, **fields: str) -> dict[str, Any]:
    """The first line that is a JSON object with these fields. The user's extensions may print anything else."""
    for line in output.split("\n"):
        with suppress(ValueError):
            if line.startswith("{") and fields.items() <= (found := json.loads(line)).items():
                return dict(found)
    return {}
