"""What pi finds in the agent folder of one attempt."""

import re
import shutil
from contextlib import suppress
from typing import Any

from rsi_core.metering.calls import ANTHROPIC
from rsi_hosts.pi.login import BEARER_VARIABLE, LLAMA, LLAMA_VARIABLE, Login
from rsi_hosts.pi_family import agent_folder
from rsi_hosts.pi_family.account import Connection
from rsi_hosts.protocol import NO_TIMEOUT_MS, Box, Endpoint, agent_folder_in

# The user's settings that say how to reach a provider. The others would be a harness from outside.
_DIRECT_SETTINGS = ("retry", "transport", "httpProxy", "httpIdleTimeoutMs")


def write(box: Box, login: Login, connection: Connection, endpoint: Endpoint | None) -> dict[str, str]:
    """Write the files for one connection, and return the variables that it needs besides."""
    provider = connection.model.provider
    credential, entry, settings = (
        _gated(login, connection, endpoint) if endpoint else _direct(login, connection)
    )
    variables = {"no_proxy": login.no_proxy} if endpoint else login.ambient(provider)
    if provider == LLAMA and endpoint:
        # pi takes this provider's address only from here, and adds /v1. The gateway accepts that in place of a host.
        variables[LLAMA_VARIABLE] = endpoint.url.rpartition("/")[0]
    if connection.bearer:
        credential, variables[BEARER_VARIABLE] = None, endpoint.token if endpoint else str(connection.key)
    overrides = entry.setdefault("modelOverrides", {}).setdefault(connection.model.id, {})
    overrides["cost"] = connection.model.prices.model_dump()
    files = {
        "auth.json": {provider: credential} if credential else {},
        "models.json": {"providers": {provider: entry}},
        # Warming a cache is a call that no task asked for.
        "settings.json": settings | {"cacheWarming": "off"},
    }
    agent_folder.write(box, files)
    with suppress(FileNotFoundError):
        shutil.copyfile(login.folder / "models-store.json", agent_folder_in(box) / "models-store.json")
    return variables


Files = tuple[dict[str, Any] | None, dict[str, Any], dict[str, Any]]


def _gated(login: Login, connection: Connection, endpoint: Endpoint) -> Files:
    model = connection.model
    # The gateway adds the headers, which can hold secrets.
    entry = agent_folder.rewritten(login.entry(model.provider), {"apiKey", "baseUrl", "headers", "oauth"})
    entry["baseUrl"] = endpoint.url
    if model.route and model.route.api == ANTHROPIC:
        # Threads keep input at the provider, and fallbacks are other models.
        overrides = entry.setdefault("modelOverrides", {}).setdefault(model.id, {})
        overrides.setdefault("compat", {}).update(supportsMessageThreads=False, allowedFallbackModels=[])
    retry = login.read("settings.json").get("retry", {}) | {"provider": {"timeoutMs": NO_TIMEOUT_MS}}
    settings = {"retry": retry, "transport": "sse", "httpIdleTimeoutMs": 0}
    return {"type": "api_key", "key": endpoint.token}, entry, settings


def _direct(login: Login, connection: Connection) -> Files:
    provider, credential = connection.model.provider, None
    if connection.refreshed:
        credential = login.access_only(provider)
    elif connection.key:
        stored = login.read("auth.json").get(provider, {})
        credential = {**stored, "type": "api_key", "key": _literal(connection.key)}
    entry = agent_folder.rewritten(
        login.entry(provider), {"apiKey"}, lambda text: _literal(login.expand(text))
    )
    settings = login.read("settings.json")
    return credential, entry, {key: settings[key] for key in _DIRECT_SETTINGS if key in settings}


def _literal(value: str) -> str:
    """pi expands `$NAME` and runs `!command` in the values of its settings."""
    return re.sub(r"^!", "$!", value.replace("$", "$$"))
