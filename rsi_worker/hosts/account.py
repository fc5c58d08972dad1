"""The models, prices and logins that the user's own host has. The host is asked, so that none is second-guessed."""

import difflib
import json
import os
import re
import shutil
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

import rsi_hosts
from rsi_core.errors import MissingProgram, SettingsError
from rsi_core.harness.layout import HostName, binary_variable
from rsi_core.limits import MIB
from rsi_core.metering.calls import PATHS
from rsi_core.text import one_line
from rsi_worker.hosts.described import Described
from rsi_worker.hosts.protocol import Model, Route
from rsi_worker.process import processes
from rsi_worker.process.environment import IN_PROBE, Shell
from rsi_worker.process.processes import Capture, Program
from rsi_worker.runtime.job import Job

_ASK_SECONDS = 120
# Providers that read more than a key from the environment.
_AMBIENT = {
    "amazon-bedrock": "AWS",
    "google-vertex": "GOOGLE|GCLOUD",
    "azure": "AZURE",
    "cloudflare": "CLOUDFLARE",
}
# A key that a command prints can expire.
_REMEMBERED_SECONDS = 300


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
class _Known:
    """What the host has answered, since asking means starting it."""

    # By the model that was asked for: its connection, or why there is none.
    answers: dict[str | None, Connection | str] = field(default_factory=dict)
    asking: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=256)
def _known(
    _host: HostName, _handoff: str | None, _choice: str, _files: tuple[int, ...], _period: float
) -> _Known:
    return _Known()


class Account(ABC):
    host: ClassVar[HostName]
    install: ClassVar[str]
    oldest: ClassVar[tuple[int, ...]]
    runtime: ClassVar[str]
    # Those of the agent folder that can change an answer.
    files: ClassVar[tuple[str, ...]]

    def __init__(self, job: Job) -> None:
        self._job, self._shell = job, job.shell
        self.folder = self._shell.agent_folder(rsi_hosts.layout_of(self.host))

    @abstractmethod
    def _connect(self, wanted: str | None) -> Connection: ...

    @abstractmethod
    def _quiet(self) -> dict[str, str]:
        """The variables that keep the host off the network while it is asked."""

    @property
    def no_proxy(self) -> str:
        stated = self._shell.variables.get("no_proxy") or self._shell.variables.get("NO_PROXY")
        return stated if stated == "*" else ",".join(filter(None, [stated, "127.0.0.1"]))

    @cached_property
    def binary(self) -> str:
        host, variable = self.host, binary_variable(self.host)
        named = self._shell.variables.get(variable)
        wanted = str(self._shell.absolute(named)) if named and os.sep in named else named or host
        if found := shutil.which(wanted, path=self._shell.toolchain["PATH"]):
            return found
        problem = f"{variable} names {named}, which is not a program" if named else f"{host} is not on PATH"
        raise MissingProgram(f"{problem}. Install {host} with `{self.install}`, or point {variable} at it.")

    def version(self) -> str:
        code, out, errors = self._ask([self.binary, "--version"])
        if code != 0:
            raise MissingProgram(
                f"{self.binary} does not start. It needs {self.runtime}. It said: {one_line(errors[-400:], 400)}"
            )
        version = out.strip().removeprefix(f"{self.host}/")
        if tuple(map(int, re.findall(r"\d+", version))) < self.oldest:
            oldest = ".".join(map(str, self.oldest))
            raise MissingProgram(
                f"{self.host} {version} is too old: rsi needs {oldest} or later. Run `{self.install}`."
            )
        return f"{self.host} {version} at {self.binary}"

    def connect(self, wanted: str | None) -> Connection:
        changed, period = tuple(map(self._changed_at, self.files)), time.monotonic() // _REMEMBERED_SECONDS
        # The runs of a batch share their shell, and so do all runs on a shared worker.
        known = _known(self.host, self._job.run.handoff, self._job.choice.model_dump_json(), changed, period)
        while not known.asking.acquire(timeout=0.2):
            self._job.lease.check()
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
        self._job.secrets += filter(None, [connection.key, *Shell(headers).secrets])
        return connection

    def for_agent(self, name: str) -> tuple[Connection, str]:
        """The connection to a model that the run has settled on, and the level of thinking to use."""
        connection = self.connect(name)
        # A host takes a name that it does not have for a pattern.
        if connection.model.name != name:
            raise SettingsError(
                f"{self.host} no longer has {name}, and rsi does not send the project to {connection.model.name} "
                "instead. Bring the model back and resume the run, or start a new one."
            )
        # A level that came with the default, as in `MODEL:high`, is lost when the model is asked for by name.
        pinned = self._job.pinned.thinking if "snapshot" in self._job.results else {}
        return connection, self._job.settings.thinking or pinned.get(name) or connection.model.thinking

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
        """`key` is one that the gateway could hold."""
        definition = described.definition
        provider = definition["provider"]
        # A host completes some providers' addresses only as it calls them.
        addressed = re.fullmatch(r"https?://[^{}]+", definition["baseUrl"]) and not self.ambient(provider)
        way = route(key) if definition["api"] in PATHS and addressed and key and not subscription else None
        model = Model(
            provider,
            definition["id"],
            described.prices(subscription, way),
            definition["contextWindow"],
            definition["maxTokens"],
            subscription,
            way,
            thinking,
        )
        if model.route is None and not self._job.config.local:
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
    ) -> tuple[int | None, str, str]:
        """Run a program as the user would, with their agent folder, but outside any project."""
        env = {**self._shell.variables, "PI_CODING_AGENT_DIR": str(self.folder), **IN_PROBE, **self._quiet()}
        env |= variables or {}
        out, errors = Capture(64 * MIB), Capture()
        ended = processes.run(
            Program(argv, env, cwd or self._job.folder), self._job.lease, _ASK_SECONDS, out, errors
        )
        return ended.exit_code, out.text, ended.killed or errors.text


def refuse_level(wanted: str | None, model_id: str, thinking: str | None) -> None:
    """Both hosts read `MODEL:high` as a level of thinking."""
    if str(wanted).endswith(level := f":{thinking}") and not model_id.endswith(level):
        raise SettingsError(f'Leave "{level}" out of the model\'s name, and set "thinking" instead.')


def objects(output: str) -> list[dict[str, Any]]:
    """The JSON objects among a program's lines. The user's extensions may print anything else."""
    found = []
    for line in output.split("\n"):
        with suppress(ValueError):
            found += [json.loads(line)] if line.startswith("{") else []
    return found
