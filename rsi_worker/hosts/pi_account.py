"""The models, prices and logins that the user's own pi has. pi itself is asked, so that none is second-guessed."""

import re
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

from rsi_core.errors import ProviderRefused, SettingsError
from rsi_core.limits import OLDEST_PI
from rsi_core.settings_file import read_object
from rsi_core.text import one_line
from rsi_worker.hosts.account import Account, Connection, objects, refuse_level
from rsi_worker.hosts.described import Described

NO_HARNESS = ["--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"]
# Other logins, such as OpenRouter's, are paid for by the call.
_SUBSCRIPTIONS = {"anthropic", "github-copilot", "google-ai-ultra", "kimi-coding", "meta", "xai"}
_SUBSCRIPTIONS |= {"openai", "openai-codex"}
# pi sends this variable's key as a bearer token, and Anthropic's other keys in x-api-key.
BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_NEVER = 2**53 - 1


class PiAccount(Account):
    host = "pi"
    install = "npm install -g @earendil-works/pi-coding-agent"
    oldest = OLDEST_PI
    runtime = "Node 22.19 or later on PATH: check `node --version`"
    files = ("auth.json", "models.json", "settings.json")

    @cached_property
    def compile_cache(self) -> Path:
        """Asking pi warms it, and no agent can write to it."""
        folder = self._job.config.worker_dir / "compile-cache"
        folder.mkdir(exist_ok=True)
        return folder

    def read(self, name: str) -> dict[str, Any]:
        return read_object(self.folder / name)

    def entry(self, provider: str) -> dict[str, Any]:
        return dict(self.read("models.json").get("providers", {}).get(provider, {}))

    def _connect(self, wanted: str | None) -> Connection:
        return self._log_in(*self._describe(wanted))

    def _describe(self, wanted: str | None) -> tuple[dict[str, Any], str]:
        argv = [self.binary, "--mode", "rpc", "--offline", "--no-mcp", "--no-session", *NO_HARNESS]
        questions = b'{"type":"get_state"}\n{"type":"get_available_models"}\n'
        _, out, errors = self._ask([*argv, *(["--model", wanted] if wanted else [])], questions)
        answers = {line.get("command"): line.get("data") or {} for line in objects(out)}
        state = answers.get("get_state", {})
        known = [
            f"{m['provider']}/{m['id']}" for m in answers.get("get_available_models", {}).get("models", [])
        ]
        # pi only warns about a model that it does not know, and then calls it at another model's prices.
        if (model := state.get("model")) and f"{model['provider']}/{model['id']}" in known:
            refuse_level(wanted, model["id"], state["thinkingLevel"])
            return model, state["thinkingLevel"]

        self.version()
        self.read("models.json")
        if broken := re.search(r"models\.json error: (.*?)\s*File: (.*)", errors, re.S):
            raise SettingsError(f"pi cannot use {broken[2].splitlines()[0]}: {one_line(broken[1], 300)}")
        if wanted is None:
            raise SettingsError("pi has no model to use. Start `pi` and use /login, or set a provider's key.")
        raise self._unknown(wanted, known, "pi --list-models")

    def _log_in(self, definition: dict[str, Any], thinking: str) -> Connection:
        provider = definition["provider"]
        key, kind = self._credential(provider)
        # Signing in to OpenRouter gives an ordinary key, which never expires.
        refreshed = kind == "oauth" and provider != "openrouter"
        subscription = (refreshed and provider in _SUBSCRIPTIONS) or str(key).startswith("sk-ant-oat")
        described = Described(definition, self.entry(provider), self.folder / "models.json")
        proxy = self.read("settings.json").get("httpProxy")
        model = self._model(
            described,
            None if refreshed else key,
            subscription,
            lambda key: described.route(key, described.headers(self.expand), proxy),
        )
        bearer = provider == "anthropic" and bool(key) and key == self._shell.variables.get(BEARER_VARIABLE)
        return Connection(model, thinking, key, refreshed, bearer)

    def _credential(self, provider: str) -> tuple[str | None, str | None]:
        """The key or token, and its kind."""
        stated = self.entry(provider).get("apiKey")
        # Only a stored login comes before a key that is written out, so pi need not be started again.
        if stated and re.fullmatch(r"[^!$]+", stated) and provider not in self.read("auth.json"):
            return stated, "api_key"
        _, out, errors = self._ask(
            [self.binary, "auth", "check", "--provider", provider, "--json", "--credentials"]
        )
        answer = next(iter(objects(out)), {})
        if answer.get("status") != "ready" and not self.ambient(provider):
            self.version()
            raise ProviderRefused(
                f"pi has no working key or login for {provider} ({answer.get('reason') or one_line(errors, 200)}). "
                f"Run `pi auth login {provider}`, or set the provider's key."
            )
        return answer.get("credentials"), answer.get("authType")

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

    def _quiet(self) -> dict[str, str]:
        return {"PI_OFFLINE": "1", "NODE_COMPILE_CACHE": str(self.compile_cache)}
