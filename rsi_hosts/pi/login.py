"""The models, prices and logins that the user's own pi has."""

import hashlib
import re
import tempfile
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

from rsi_core.errors import ProviderRefused, SettingsError
from rsi_core.settings.files import read_object
from rsi_core.text import one_line
from rsi_hosts.pi import choice
from rsi_hosts.pi.choice import Answer
from rsi_hosts.pi.install import INSTALL
from rsi_hosts.pi.layout import LAYOUT
from rsi_hosts.pi.loading import LOADING
from rsi_hosts.pi_family import model_keys
from rsi_hosts.pi_family.account import Account, Connection, printed_object, refuse_level
from rsi_hosts.pi_family.described import Described

LLAMA, LLAMA_VARIABLE = "llama.cpp", "LLAMA_BASE_URL"
NO_TEXTS = ["--no-skills", "--no-prompt-templates", "--no-context-files"]
# The flag also turns off the extensions that are built in, and one of those is a provider.
NO_EXTENSIONS = ["--no-extensions", "--extension", f"builtin:{LLAMA}"]
# pi does not start without a model. This one is in its catalogue, and is not called.
_ANY_MODEL = "anthropic/claude"
# Other logins, such as OpenRouter's, are paid for by the call.
_SUBSCRIPTIONS = {"anthropic", "github-copilot", "google-ai-ultra", "kimi-coding", "meta", "xai"}
_SUBSCRIPTIONS |= {"openai", "openai-codex"}
# pi sends this variable's key as a bearer token, and Anthropic's other keys in x-api-key.
BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_NEVER = 2**53 - 1
_LLAMA_STARTS = 3


class Login(Account):
    layout = LAYOUT
    install = INSTALL
    files = ("auth.json", "models.json", "models-store.json", "settings.json")

    @cached_property
    def compile_cache(self) -> Path:
        """Node's cache of compiled code. The worker's own starts of pi fill it, and no agent can write to it."""
        folder = self._worker.cache / "compile-cache"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def _compiled(self) -> Path:
        """This file says that the cache has the code of the present program."""
        return self.compile_cache / hashlib.sha256(repr(INSTALL.identity(self._shell)).encode()).hexdigest()

    def fill_compile_cache(self) -> None:
        """For a worker that has not asked pi for a model. pi starts in an empty folder, with nothing of the user's."""
        if self._compiled.exists():
            return
        self._compiled.touch()
        home, empty = (Path(tempfile.mkdtemp(dir=self._worker.scratch)) for _ in range(2))
        launch = LOADING.list_only(home, empty)
        env = {**self._shell.toolchain, "HOME": str(home), **launch.env, **self._quiet()}
        self._worker.run([self.binary, *launch.argv, *NO_TEXTS], env, empty)

    def read(self, name: str) -> dict[str, Any]:
        return read_object(self.folder / name)

    def entry(self, provider: str) -> dict[str, Any]:
        return dict(self.read("models.json").get("providers", {}).get(provider, {}))

    def _connect(self, wanted: str | None) -> Connection:
        answer = self._start_as_the_user(wanted)
        refusal = self._refusal(wanted, answer)
        if refusal and (LLAMA in self.read("auth.json") or self._shell.variables.get(LLAMA_VARIABLE)):
            # pi knows only the models that the llama.cpp server had when pi last ran on a terminal.
            listed = self._start(_ANY_MODEL, NO_EXTENSIONS, {"RSI_LIST_LLAMA": "1"})
            if problem := listed.fields.get("unlisted"):
                raise SettingsError(f"{refusal} The llama.cpp server did not list its models: {problem}")
            # On a busy machine, pi can choose its model before it has loaded that list.
            for _ in range(_LLAMA_STARTS):
                answer = self._start_as_the_user(wanted)
                if not (refusal := self._refusal(wanted, answer)):
                    break
        if refusal:
            raise refusal
        if answer.fields.get("extended"):
            answer = self._without_extensions(answer)
        refuse_level(wanted, answer.fields["model"]["id"], answer.fields["thinking"])
        return self._log_in(answer)

    def _start_as_the_user(self, wanted: str | None) -> Answer:
        """The user's extensions can add models and redirect providers. One that is broken keeps pi from starting."""
        answer = self._start(wanted, [])
        if "Failed to load extension" not in answer.errors:
            return answer
        plain = self._start(wanted, NO_EXTENSIONS)
        return Answer(plain.fields, answer.errors + plain.errors)

    def _start(self, wanted: str | None, flags: list[str], variables: dict[str, str] | None = None) -> Answer:
        argv = [self.binary, "--mode", "rpc", "--offline", "--no-mcp", "--no-session", "--approve", *NO_TEXTS]
        argv += ["--extension", str(choice.DESCRIBE), *flags, *(["--model", wanted] if wanted else [])]
        project = choice.settings_only_project(self._worker.scratch, self._worker.choice())
        _, out, errors = self._ask(argv, variables, project)
        self._compiled.touch()
        return Answer(printed_object(out, type="rsi_model"), errors)

    def _refusal(self, wanted: str | None, answer: Answer) -> SettingsError | None:
        if not answer.name:
            self.version()
        file = self.folder / "settings.json"
        own = model_keys.parse(read_object(file), file)
        replaced = None if wanted else choice.replaced_default(answer, own, file, self._worker.choice())
        if answer.name and not replaced:
            return None
        self.read("models.json")
        if broken := re.search(r"models\.json error: (.*?)\s*File: (.*)", answer.errors, re.S):
            return SettingsError(f"pi cannot use {broken[2].splitlines()[0]}: {one_line(broken[1], 300)}")
        if wanted:
            return self._unknown(wanted, answer.known, "pi --list-models")
        return replaced or SettingsError(
            "pi has no model to use. Start `pi` and use /login, or set a provider's key."
        )

    def _without_extensions(self, answer: Answer) -> Answer:
        """Agents run without the user's extensions, so the model must be at the same address without them."""
        plain = self._start(answer.name, NO_EXTENSIONS)
        if plain.name != answer.name or any(
            plain.fields["model"][key] != answer.fields["model"][key] for key in ("api", "baseUrl")
        ):
            raise SettingsError(
                f"One of your pi extensions provides or redirects {answer.name}. rsi runs agents without your "
                "extensions, and does not send the project elsewhere instead. Describe that provider in "
                f"{self.folder / 'models.json'}, or choose another model",
                terminal="with --model.",
                page="when you start the run.",
            )
        return Answer(plain.fields | {"thinking": answer.fields["thinking"]}, plain.errors)

    def _log_in(self, answer: Answer) -> Connection:
        definition = answer.fields["model"]
        provider = definition["provider"]
        key, kind = (
            (answer.fields["key"], "api_key") if "key" in answer.fields else self._credential(provider)
        )
        # Signing in to OpenRouter gives an ordinary key, which never expires.
        refreshed = kind == "oauth" and provider != "openrouter"
        subscription = (refreshed and provider in _SUBSCRIPTIONS) or str(key).startswith("sk-ant-oat")
        described = Described(definition, self.entry(provider), self.folder / "models.json")
        proxy = self.read("settings.json").get("httpProxy")
        model = self._model(
            described,
            answer.fields["thinking"],
            None if refreshed else key,
            subscription,
            lambda key: described.route(key, described.headers(self.expand), proxy),
        )
        bearer = provider == "anthropic" and bool(key) and key == self._shell.variables.get(BEARER_VARIABLE)
        return Connection(model, key, refreshed, bearer)

    def _credential(self, provider: str) -> tuple[str | None, str | None]:
        """The key or token, and its kind."""
        stated = self.entry(provider).get("apiKey")
        # Only a stored login comes before a key that is written out, so pi need not be started again.
        if stated and re.fullmatch(r"[^!$]+", stated) and provider not in self.read("auth.json"):
            return stated, "api_key"
        _, out, errors = self._ask(
            [self.binary, "auth", "check", "--provider", provider, "--json", "--credentials"]
        )
        answer = printed_object(out)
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
        for minutes in (round(self._worker.timeout / 60) + 1, 1):
            code, _, errors = self._ask([*ask, f"{minutes}m"])
            if code == 0:
                stored = self.read("auth.json")[provider]
                self._worker.mask(stored["access"], stored["refresh"])
                return {**stored, "refresh": "", "expires": _NEVER}
        raise ProviderRefused(
            f"The login for {provider} could not be refreshed: {one_line(errors, 300)} Run `pi auth login {provider}`."
        )

    def expand(self, text: str) -> str:
        if text.startswith("!"):
            value = self._ask(["sh", "-c", text[1:]])[1].strip()
        else:
            value = Template(text.replace("$!", "!")).safe_substitute(self._shell.variables)
        if value != text:
            self._worker.mask(value)
        return value

    def _quiet(self) -> dict[str, str]:
        return {"PI_OFFLINE": "1", "NODE_COMPILE_CACHE": str(self.compile_cache)}
