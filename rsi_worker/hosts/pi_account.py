"""The models, prices and logins that the user's own pi has. pi itself is asked, so that none is second-guessed."""

import difflib
import json
import os
import re
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

from rsi_core.errors import MissingProgram, ProviderRefused, SettingsError
from rsi_core.limits import MIB, OLDEST_PI
from rsi_core.settings_file import read_object
from rsi_core.text import one_line
from rsi_worker import processes
from rsi_worker.job import Job
from rsi_worker.processes import Capture, Program

BINARY_VARIABLE = "PI_RSI_PI_BIN"
NO_HARNESS = ["--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"]
INSTALL = "npm install -g @earendil-works/pi-coding-agent"
_ASK_SECONDS = 120
# The user's settings that say how to reach a provider. The others would be a harness from outside.
_CONNECTION_SETTINGS = ("retry", "transport", "httpProxy", "httpIdleTimeoutMs")
# Providers that read more than a key from the environment.
_AMBIENT = {
    "amazon-bedrock": "AWS",
    "google-vertex": "GOOGLE|GCLOUD",
    "azure": "AZURE",
    "cloudflare": "CLOUDFLARE",
}
_NEVER = 2**53 - 1
_REMEMBERED = 256


@dataclass(frozen=True)
class Connection:
    # The model as pi describes it.
    definition: dict[str, Any]
    thinking: str
    subscription: bool
    key: str | None

    @property
    def provider(self) -> str:
        return str(self.definition["provider"])

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.definition['id']}"

    @property
    def priced(self) -> bool:
        return any(self.definition.get("cost", {}).get(side) for side in ("input", "output"))


# By run, handoff and model, since asking takes two starts of pi.
_connections: dict[tuple[int, str | None, str | None], Connection] = {}
_connections_lock = threading.Lock()


class Account:
    def __init__(self, job: Job) -> None:
        self._job, self._shell = job, job.shell
        named = self._shell.variables.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
        self.folder = self._shell.home / named[2:] if named.startswith("~/") else self._shell.absolute(named)

    @cached_property
    def binary(self) -> str:
        named = self._shell.variables.get(BINARY_VARIABLE)
        wanted = str(self._shell.absolute(named)) if named and os.sep in named else named or "pi"
        if found := shutil.which(wanted, path=self._shell.toolchain["PATH"]):
            return found
        problem = f"{BINARY_VARIABLE} names {named}, which is not a program" if named else "pi is not on PATH"
        raise MissingProgram(f"{problem}. Install pi with `{INSTALL}`, or point {BINARY_VARIABLE} at it.")

    def version(self) -> str:
        code, out, errors = self._ask([self.binary, "--version"])
        if code != 0:
            raise MissingProgram(
                f"{self.binary} does not start. It needs Node 22.19 or later on PATH: check `node --version`. "
                f"It said: {one_line(errors[-400:], 400)}"
            )
        if tuple(map(int, re.findall(r"\d+", out))) < OLDEST_PI:
            oldest = ".".join(map(str, OLDEST_PI))
            raise MissingProgram(
                f"pi {out.strip()} is too old: rsi needs {oldest} or later. Run `{INSTALL}`."
            )
        return out.strip()

    def connect(self, wanted: str | None) -> Connection:
        run = self._job.run
        if (connection := _connections.get((run.id, run.handoff, wanted))) is None:
            connection = self._log_in(*self._describe(wanted))
            with _connections_lock:
                for name in (wanted, connection.name):
                    _connections[run.id, run.handoff, name] = connection
                for old in list(_connections)[:-_REMEMBERED]:
                    del _connections[old]
        self._job.secrets += filter(None, [connection.key])
        return connection

    def _describe(self, wanted: str | None) -> tuple[dict[str, Any], str]:
        argv = [self.binary, "--mode", "rpc", "--offline", "--no-mcp", "--no-session", *NO_HARNESS]
        questions = b'{"type":"get_state"}\n{"type":"get_available_models"}\n'
        _, out, errors = self._ask([*argv, *(["--model", wanted] if wanted else [])], questions)
        answers = {line.get("command"): line.get("data") or {} for line in _objects(out)}
        state = answers.get("get_state", {})
        known = [
            f"{m['provider']}/{m['id']}" for m in answers.get("get_available_models", {}).get("models", [])
        ]
        # pi only warns about a model that it does not know, and then calls it at another model's prices.
        if (model := state.get("model")) and f"{model['provider']}/{model['id']}" in known:
            return model, state["thinkingLevel"]

        self.version()
        read_object(self.folder / "models.json")
        if broken := re.search(r"models\.json error: (.*?)\s*File: (.*)", errors, re.S):
            raise SettingsError(f"pi cannot use {broken[2].splitlines()[0]}: {one_line(broken[1], 300)}")
        if wanted is None:
            raise SettingsError("pi has no model to use. Start `pi` and use /login, or set a provider's key.")
        near = difflib.get_close_matches(wanted, known, n=3, cutoff=0.4)
        hint = (
            f"The nearest that it has: {', '.join(near)}."
            if near
            else "`pi --list-models` shows those that it has."
        )
        raise SettingsError(f'pi has no model "{wanted}", or no key or login for it. {hint}')

    def _log_in(self, definition: dict[str, Any], thinking: str) -> Connection:
        provider = definition["provider"]
        _, out, errors = self._ask(
            [self.binary, "auth", "check", "--provider", provider, "--json", "--credentials"]
        )
        answer = next(iter(_objects(out)), {})
        if answer.get("status") != "ready" and not self._ambient(provider):
            self.version()
            raise ProviderRefused(
                f"pi has no working key or login for {provider} ({answer.get('reason') or one_line(errors, 200)}). "
                f"Run `pi auth login {provider}`, or set the provider's key."
            )
        return Connection(definition, thinking, answer.get("authType") == "oauth", answer.get("credentials"))

    def furnish(self, folder: Path, connection: Connection) -> dict[str, str]:
        """Make an agent folder that holds this one connection. Returns the variables that it needs too."""
        provider = connection.provider
        stored = read_object(self.folder / "auth.json").get(provider, {})
        if connection.subscription:
            credential = self._access_only(provider)
        else:
            credential = {**stored, "type": "api_key", "key": _literal(connection.key or "")}
        entry = read_object(self.folder / "models.json").get("providers", {}).get(provider)
        settings = read_object(self.folder / "settings.json")
        files = {
            "auth.json": {provider: credential} if connection.key else {},
            "models.json": {"providers": {provider: self._resolved(entry)} if entry else {}},
            # Warming a cache is a call that the event stream does not report.
            "settings.json": {k: settings[k] for k in _CONNECTION_SETTINGS if k in settings}
            | {"cacheWarming": "off"},
        }
        folder.mkdir(mode=0o700, parents=True)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        with suppress(FileNotFoundError):
            shutil.copyfile(self.folder / "models-store.json", folder / "models-store.json")
        return self._ambient(provider)

    def _access_only(self, provider: str) -> dict[str, Any]:
        """A subscription's login without its refresh token.

        A refresh spends that token, so one done in a copy would sign the user out. Instead pi refreshes the
        user's own file, under its own lock, until the access token will outlast the step.
        """
        ask = [self.binary, "auth", "print-bearer-token", "--provider", provider, "--min-expiry"]
        # Some providers issue no token that lasts as long as a step may.
        for minutes in (round(self._job.timeout / 60) + 1, 1):
            code, _, errors = self._ask([*ask, f"{minutes}m"])
            if code == 0:
                stored = read_object(self.folder / "auth.json")[provider]
                self._job.secrets += [stored["access"], stored["refresh"]]
                return {**stored, "refresh": "", "expires": _NEVER}
        raise ProviderRefused(
            f"The login for {provider} could not be refreshed: {one_line(errors, 300)} Run `pi auth login {provider}`."
        )

    def _resolved(self, value: Any) -> Any:
        """A provider's entry without its key, and with headers that no longer depend on the user's shell."""
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        if not isinstance(value, dict):
            return value
        entry = {key: self._resolved(item) for key, item in value.items() if key != "apiKey"}
        if headers := value.get("headers"):
            entry["headers"] = {name: _literal(self._expand(text)) for name, text in headers.items()}
        return entry

    def _expand(self, text: str) -> str:
        if text.startswith("!"):
            value = self._ask(["sh", "-c", text[1:]])[1].strip()
        else:
            value = Template(text.replace("$!", "!")).safe_substitute(self._shell.variables)
        self._job.secrets += [value] if value != text else []
        return value

    def _ambient(self, provider: str) -> dict[str, str]:
        prefixes = "|".join(prefix for name, prefix in _AMBIENT.items() if provider.startswith(name))
        return self._shell.matching(re.compile(f"({prefixes})_.+")) if prefixes else {}

    def _ask(self, argv: Sequence[str], stdin: bytes = b"") -> tuple[int | None, str, str]:
        """Run a program as the user would, with their agent folder, but outside any project."""
        env = {**self._shell.variables, "PI_CODING_AGENT_DIR": str(self.folder), "PI_OFFLINE": "1"}
        out, errors = Capture(64 * MIB), Capture()
        ended = processes.run(
            Program(argv, env, self._job.folder, stdin), self._job.lease, _ASK_SECONDS, out, errors
        )
        return ended.exit_code, out.text, ended.killed or errors.text


def _objects(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n") if line.startswith("{")]


def _literal(value: str) -> str:
    """pi expands `$NAME` and runs `!command` in the values of its settings."""
    return re.sub(r"^!", "$!", value.replace("$", "$$"))
