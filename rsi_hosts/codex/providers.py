"""How the gateway reaches one of the user's providers: its address, key, headers and query."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import ConfigDict

from rsi_core.errors import ProviderRefused, SettingsError
from rsi_core.metering.calls import RESPONSES
from rsi_core.settings.files import read_object
from rsi_core.text import one_line
from rsi_hosts.codex import config
from rsi_hosts.codex.config import Table
from rsi_hosts.protocol import Route, Worker

OPENAI = "openai"
KEY_VARIABLE = "CODEX_API_KEY"
_OPENAI_URL = "https://api.openai.com/v1"
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}
# With these, Codex signs each request itself, or signs in through a browser.
_OWN_SIGN_IN = {"aws", "gateway_oauth", "credential_file", "project_id"}
_CLOUDS = ("amazon-bedrock", "google-", "gcp")


class _Command(Table):
    command: str
    args: list[str] = []
    cwd: str = "."


class Provider(Table):
    model_config = ConfigDict(extra="allow")

    base_url: str = _OPENAI_URL
    wire_api: str = "responses"
    env_key: str | None = None
    experimental_bearer_token: str | None = None
    auth: _Command | None = None
    requires_openai_auth: bool = False
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    query_params: dict[str, str] = {}


class _Settings(Table):
    openai_base_url: str | None = None
    model_providers: dict[str, Provider] = {}


class Providers:
    def __init__(self, worker: Worker, folder: Path, settings: config.Values) -> None:
        self._worker, self._folder, self._file = worker, folder, folder / config.FILE
        self._variables = {**worker.shell.variables, **_dotenv(folder / ".env")}
        stated = config.parse(_Settings, settings, self._file)
        self.known = stated.model_providers | _built_in(stated.openai_base_url, self._variables)

    def route(self, name: str) -> Route:
        provider = self._usable(name)
        from_variables = {header: self._value(each) for header, each in provider.env_http_headers.items()}
        headers = provider.http_headers | {header: text for header, text in from_variables.items() if text}
        key = self._key(name, provider)
        self._worker.mask(key, headers=headers | provider.query_params)
        return Route(
            RESPONSES, provider.base_url, key, headers, None, limitable=True, query=provider.query_params
        )

    def _usable(self, name: str) -> Provider:
        provider = self.known.get(name)
        if _OWN_SIGN_IN & set(provider.model_extra or ()) if provider else name.startswith(_CLOUDS):
            raise SettingsError(
                f"Codex signs in to {name} in a way that rsi's gateway cannot, so the cap could not hold. Describe a "
                f'provider with a "base_url" and an API key under [model_providers] in {self._file}.'
            )
        if provider is None:
            raise SettingsError(
                f'Codex has no provider "{name}". It has {", ".join(sorted(self.known))}. Name a model as '
                f"PROVIDER/MODEL, or describe the provider under [model_providers] in {self._file}."
            )
        if provider.wire_api != "responses":
            raise SettingsError(f'{self._file}: Codex needs wire_api = "responses" for the provider {name}.')
        if not _is_address(provider.base_url):
            raise SettingsError(f"{self._file}: the address of the provider {name} is no http or https URL.")
        return provider

    def _value(self, variable: str) -> str:
        return self._variables.get(variable, "").strip()

    def _key(self, name: str, provider: Provider) -> str:
        """In Codex's own order. A provider that names no source of a key gets none."""
        if provider.env_key:
            if key := self._value(provider.env_key):
                return key
            raise ProviderRefused(
                f"Codex takes the key for {name} from {provider.env_key}, which is not set. Set it to the key."
            )
        if provider.experimental_bearer_token:
            return provider.experimental_bearer_token
        if provider.auth:
            return self._printed_key(name, provider.auth)
        return self._openai_key(provider) if provider.requires_openai_auth else ""

    def _printed_key(self, name: str, auth: _Command) -> str:
        argv = [auth.command, *auth.args]
        code, printed, errors = self._worker.run(argv, self._variables, self.path(auth.cwd))
        if code != 0 or not printed.strip():
            raise ProviderRefused(
                f"`{auth.command}` printed no key for {name}: {one_line(errors[-300:], 300) or f'exit {code}'}. "
                f"It is the provider's auth.command in {self._file}."
            )
        return printed.strip()

    def path(self, stated: str) -> Path:
        """A path that the user's settings name."""
        return self._worker.shell.home / stated[2:] if stated.startswith("~/") else self._folder / stated

    def _openai_key(self, provider: Provider) -> str:
        if key := self._value(KEY_VARIABLE):
            return key
        login = read_object(self._folder / "auth.json")
        stored = str(login.get("OPENAI_API_KEY") or "").strip()
        # Signing in with ChatGPT can store a key too, which Codex then does not use.
        mode = login.get("auth_mode") or ("apikey" if stored or not login.get("tokens") else "chatgpt")
        if str(mode).lower() != "apikey":
            how = "with ChatGPT" if str(mode).startswith("chatgpt") else "without an API key"
            raise ProviderRefused(
                f"Codex is signed in {how}, and rsi cannot use that login, since its calls could not be held to a "
                f"cap. Set {KEY_VARIABLE} to an OpenAI API key. Your interactive sessions keep their login."
            )
        # Beside another address, OPENAI_API_KEY is another provider's key.
        is_meant = self._value("OPENAI_BASE_URL").rstrip("/") in ("", provider.base_url.rstrip("/"))
        if key := stored or (self._value("OPENAI_API_KEY") if is_meant else ""):
            return key
        raise ProviderRefused(
            f"Codex has no API key in {self._folder / 'auth.json'}, and rsi does not read the system's keyring. "
            f"Set {KEY_VARIABLE} to an OpenAI API key."
        )


def _built_in(openai_url: str | None, variables: Mapping[str, str]) -> dict[str, Provider]:
    headers = {"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"}
    openai = Provider(base_url=openai_url or _OPENAI_URL, requires_openai_auth=True, env_http_headers=headers)
    url, port = variables.get("CODEX_OSS_BASE_URL"), variables.get("CODEX_OSS_PORT")
    return {OPENAI: openai} | {
        name: Provider(base_url=url or f"http://localhost:{port or usual}/v1")
        for name, usual in _LOCAL_PORTS.items()
    }


def _dotenv(file: Path) -> dict[str, str]:
    """Codex lets this file override any variable but its own."""
    try:
        values = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return {}
    return {name: value for name, value in values.items() if value and not name.upper().startswith("CODEX_")}


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
