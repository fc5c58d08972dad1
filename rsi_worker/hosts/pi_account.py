"""The models, prices and logins that the user's own pi has. pi itself is asked, so that none is second-guessed."""

import difflib
import json
import os
import re
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from string import Template
from typing import Any

from rsi_core.errors import MissingProgram, ProviderRefused, SettingsError
from rsi_core.limits import MIB, OLDEST_PI
from rsi_core.metering.calls import PATHS
from rsi_core.settings_file import read_object
from rsi_core.text import one_line
from rsi_worker import processes
from rsi_worker.environment import Shell
from rsi_worker.hosts.pi_model import Described
from rsi_worker.hosts.protocol import Model
from rsi_worker.job import Job
from rsi_worker.processes import Capture, Program

BINARY_VARIABLE = "PI_RSI_PI_BIN"
NO_HARNESS = ["--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"]
INSTALL = "npm install -g @earendil-works/pi-coding-agent"
_ASK_SECONDS = 120
# Providers that read more than a key from the environment.
_AMBIENT = {
    "amazon-bedrock": "AWS",
    "google-vertex": "GOOGLE|GCLOUD",
    "azure": "AZURE",
    "cloudflare": "CLOUDFLARE",
}
# Other logins, such as OpenRouter's, are paid for by the call.
_SUBSCRIPTIONS = {"anthropic", "github-copilot", "google-ai-ultra", "kimi-coding", "meta", "xai"}
_SUBSCRIPTIONS |= {"openai", "openai-codex"}
# pi sends this variable's key as a bearer token, and Anthropic's other keys in x-api-key.
BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_NEVER = 2**53 - 1
_FILES = ("auth.json", "models.json", "settings.json")
# A key that a command prints can expire.
_REMEMBERED_SECONDS = 300


@dataclass(frozen=True)
class Connection:
    model: Model
    thinking: str
    key: str | None = field(repr=False)
    # Whether the key is an access token that pi refreshes.
    refreshed: bool
    # Whether it came from BEARER_VARIABLE.
    bearer: bool


@dataclass
class _Known:
    """What pi has answered, since asking takes two starts of it."""

    # By the model that was asked for: its connection, or why there is none.
    answers: dict[str | None, Connection | str] = field(default_factory=dict)
    asking: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=256)
def _known(_handoff: str | None, _files: tuple[int, ...], _period: float) -> _Known:
    return _Known()


class Account:
    def __init__(self, job: Job) -> None:
        self._job, self._shell = job, job.shell
        self.folder = self._shell.agent_folder

    @cached_property
    def compile_cache(self) -> Path:
        """Asking pi warms it, and no agent can write to it."""
        folder = self._job.config.worker_dir / "compile-cache"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def no_proxy(self) -> str:
        stated = self._shell.variables.get("no_proxy") or self._shell.variables.get("NO_PROXY")
        return stated if stated == "*" else ",".join(filter(None, [stated, "127.0.0.1"]))

    def read(self, name: str) -> dict[str, Any]:
        return read_object(self.folder / name)

    def entry(self, provider: str) -> dict[str, Any]:
        return dict(self.read("models.json").get("providers", {}).get(provider, {}))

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
        # The runs of a batch share their shell, and so do all runs on a shared worker.
        known = _known(
            run.handoff, tuple(map(self._changed_at, _FILES)), time.monotonic() // _REMEMBERED_SECONDS
        )
        while not known.asking.acquire(timeout=0.2):
            self._job.lease.check()
        try:
            if wanted not in known.answers:
                try:
                    found = self._log_in(*self._describe(wanted))
                except SettingsError as refusal:
                    known.answers[wanted] = str(refusal)
                else:
                    known.answers |= dict.fromkeys((wanted, found.model.name), found)
            if isinstance(connection := known.answers[wanted], str):
                raise SettingsError(connection)
        finally:
            known.asking.release()
        headers = connection.model.route.headers if connection.model.route else {}
        self._job.secrets += filter(None, [connection.key, *Shell(headers).secrets])
        return connection

    def _changed_at(self, name: str) -> int:
        """pi makes an empty auth.json where there is none, which is no change."""
        with suppress(OSError):
            return about.st_mtime_ns if (about := (self.folder / name).stat()).st_size > len("{}") else 0
        return 0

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
            if str(wanted).endswith(level := f":{state['thinkingLevel']}") and not model["id"].endswith(
                level
            ):
                raise SettingsError(f'Leave "{level}" out of the model\'s name, and set "thinking" instead.')
            return model, state["thinkingLevel"]

        self.version()
        self.read("models.json")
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
        if answer.get("status") != "ready" and not self.ambient(provider):
            self.version()
            raise ProviderRefused(
                f"pi has no working key or login for {provider} ({answer.get('reason') or one_line(errors, 200)}). "
                f"Run `pi auth login {provider}`, or set the provider's key."
            )
        key = answer.get("credentials")
        # Signing in to OpenRouter gives an ordinary key, which never expires.
        refreshed = answer.get("authType") == "oauth" and provider != "openrouter"
        subscription = (refreshed and provider in _SUBSCRIPTIONS) or str(key).startswith("sk-ant-oat")
        # pi completes some providers' addresses only as it calls them.
        addressed = re.fullmatch(r"https?://[^{}]+", definition["baseUrl"]) and not self.ambient(provider)
        gated = definition["api"] in PATHS and addressed and key and not (refreshed or subscription)
        described = Described(definition, self.entry(provider), self.folder / "models.json")
        proxy = self.read("settings.json").get("httpProxy")
        model = Model(
            provider,
            definition["id"],
            described.prices(subscription),
            definition["contextWindow"],
            definition["maxTokens"],
            subscription,
            described.route(str(key), self.expand, proxy) if gated else None,
        )
        if model.route is None and not self._job.config.local:
            raise SettingsError(
                f"{model.name} cannot pass the gateway, so its key would be in the agent's hands. A shared cluster "
                "needs an API key and one of OpenAI's or Anthropic's dialects."
            )
        bearer = provider == "anthropic" and bool(key) and key == self._shell.variables.get(BEARER_VARIABLE)
        return Connection(model, thinking, key, refreshed, bearer)

    def access_only(self, provider: str) -> dict[str, Any]:
        """A subscription's login without its refresh token.

        A refresh spends that token, so one done in a copy would sign the user out. Instead pi refreshes the
        user's own file, under its own lock, until the access token will outlast the step.
        """
        ask = [self.binary, "auth", "print-bearer-token", "--provider", provider, "--min-expiry"]
        # Some providers issue no token that lasts as long as a step may.
        for minutes in (round(self._job.timeout / 60) + 1, 1):
            code, _, errors = self._ask([*ask, f"{minutes}m"])
            if code == 0:
                stored = self.read("auth.json")[provider]
                self._job.secrets += [stored["access"], stored["refresh"]]
                return {**stored, "refresh": "", "expires": _NEVER}
        raise ProviderRefused(
            f"The login for {provider} could not be refreshed: {one_line(errors, 300)} Run `pi auth login {provider}`."
        )

    def expand(self, text: str) -> str:
        if text.startswith("!"):
            value = self._ask(["sh", "-c", text[1:]])[1].strip()
        else:
            value = Template(text.replace("$!", "!")).safe_substitute(self._shell.variables)
        self._job.secrets += [value] if value != text else []
        return value

    def ambient(self, provider: str) -> dict[str, str]:
        prefixes = "|".join(prefix for name, prefix in _AMBIENT.items() if provider.startswith(name))
        return self._shell.matching(re.compile(f"({prefixes})_.+")) if prefixes else {}

    def _ask(self, argv: Sequence[str], stdin: bytes = b"") -> tuple[int | None, str, str]:
        """Run a program as the user would, with their agent folder, but outside any project."""
        env = {**self._shell.variables, "PI_CODING_AGENT_DIR": str(self.folder), "PI_OFFLINE": "1"}
        env["NODE_COMPILE_CACHE"] = str(self.compile_cache)
        out, errors = Capture(64 * MIB), Capture()
        ended = processes.run(
            Program(argv, env, self._job.folder, stdin), self._job.lease, _ASK_SECONDS, out, errors
        )
        return ended.exit_code, out.text, ended.killed or errors.text


def _objects(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n") if line.startswith("{")]
