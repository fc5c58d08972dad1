"""The address, key and headers with which the user's own Claude Code would call its model."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.metering.calls import ANTHROPIC
from rsi_core.text import one_line
from rsi_hosts.claude.layout import AGENT_FOLDER_VARIABLE, LAYOUT
from rsi_hosts.claude.settings import ADDRESS, FILE, PLATFORMS, Settings
from rsi_hosts.protocol import Route, Worker
from rsi_hosts.recent import Recent

# Claude Code sends the first as a bearer token, and the second in x-api-key.
BEARER, KEY = "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_OTHER_WAYS = {"CLAUDE_CODE_CLIENT_CERT": "a client certificate", "ANTHROPIC_UNIX_SOCKET": "a unix socket"}
_USE_A_KEY = f"Set {KEY} to a key from the Claude Console, or set {ADDRESS} and {BEARER} for another server."
_SUBSCRIPTION = (
    "Claude Code is signed in with a subscription, which rsi does not use: it cannot pass the gateway, and is meant "
    f"for Anthropic's own programs. {_USE_A_KEY}"
)
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*?)\s*", re.ASCII)
_PRINTED_KEYS = Recent[str]()


@dataclass(frozen=True)
class Access:
    route: Route
    # The variable from which Claude Code sends a key as the provider expects it.
    variable: str


def find(worker: Worker, own: Settings) -> Access:
    """`own` holds nothing of a project's."""
    _refuse_other_ways(own)
    if not re.fullmatch(r"https?://[^\s/]+\S*", own.address):
        raise SettingsError(f"{ADDRESS} must be an address that begins with https:// or http://.")
    bearer, key = (own.env.get(name, "").strip() for name in (BEARER, KEY))
    if not (bearer or key) and own.api_key_helper:
        bearer = key = _from_helper(worker, own)
    if not (bearer or key):
        key = _from_console_login(worker, own)
    headers = _headers(own) | ({"x-api-key": key} if bearer and key else {})
    worker.mask(bearer, key, headers=headers)
    if any(each.startswith("sk-ant-oat") for each in (bearer, key)):
        raise SettingsError(_SUBSCRIPTION)
    if not re.fullmatch(r"[ -~]+", bearer + key):
        raise SettingsError(
            "Claude Code's key holds a line break or another character that no key has. Set it again."
        )
    proxy = own.env.get("HTTPS_PROXY") or own.env.get("https_proxy")
    route = Route(ANTHROPIC, own.address, bearer or key, headers, proxy, limitable=True)
    return Access(route, BEARER if bearer else KEY)


def _refuse_other_ways(own: Settings) -> None:
    variable = own.platform or next((name for name in _OTHER_WAYS if own.env.get(name)), None)
    if variable:
        raise SettingsError(
            f"{variable} has Claude Code use {(PLATFORMS | _OTHER_WAYS)[variable]}, whose calls cannot pass rsi's "
            f"gateway. Unset it for rsi. {_USE_A_KEY}"
        )


def _from_helper(worker: Worker, own: Settings) -> str:
    shell, command = worker.shell, str(own.api_key_helper)
    if known := _PRINTED_KEYS.answers.get(asked := (worker.shell_id, shell.home, command)):
        return known
    code, out, errors = worker.run(["/bin/sh", "-c", command], {**shell.variables, **own.env}, worker.scratch)
    worker.mask(key := out.strip())
    if code != 0 or not key:
        said = one_line(errors[-300:], 300) or "it printed no key"
        raise SettingsError(f'"apiKeyHelper" in {shell.agent_folder(LAYOUT) / FILE} failed: {said}')
    _PRINTED_KEYS.answers[asked] = key
    return key


def _from_console_login(worker: Worker, own: Settings) -> str:
    """Signing in to the Claude Console leaves an ordinary key, which macOS keeps in the Keychain instead."""
    shell = worker.shell
    folder = shell.agent_folder(LAYOUT)
    state = _state((folder if shell.variables.get(AGENT_FOLDER_VARIABLE) else shell.home) / ".claude.json")
    if isinstance(key := state.get("primaryApiKey"), str) and key.strip():
        return key.strip()
    signed_in = state.get("oauthAccount") or _state(folder / ".credentials.json").get("claudeAiOauth")
    if signed_in or own.env.get("CLAUDE_CODE_OAUTH_TOKEN"):
        raise SettingsError(_SUBSCRIPTION)
    raise SettingsError(f"Claude Code has no API key, and rsi cannot use a subscription. {_USE_A_KEY}")


def _state(file: Path) -> dict[str, Any]:
    """Claude Code writes these files itself, and they grow past the limit for settings."""
    try:
        found = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _headers(own: Settings) -> dict[str, str]:
    lines = [line for line in own.env.get(_HEADERS, "").splitlines() if line.strip()]
    matches = [_HEADER.fullmatch(line) for line in lines]
    if None in matches:
        raise SettingsError(
            f"Line {matches.index(None) + 1} of {_HEADERS} is not a header, as in `Name: value`."
        )
    return {match[1].lower(): match[2] for match in matches if match}
