"""Codex's agent folder for one start. It holds one connection, and of the user's settings only a listed few."""

import os
from collections.abc import Iterable
from pathlib import Path

import tomli_w

from rsi_hosts.codex import config
from rsi_hosts.codex.start import override
from rsi_hosts.protocol import NO_TIMEOUT_MS, Endpoint

_PROVIDER = "rsi"
_FEATURES_OFF = (
    # These call OpenAI's servers, or download and install.
    *("plugins", "apps", "tool_suggest", "skill_mcp_dependency_install", "image_generation"),
    # These lead to another model or a dearer tier.
    *("memories", "model_catalog_lookup", "fast_mode"),
    # With this, Codex would go on calling a gateway that has gone.
    "unbounded_connection_retries",
    # This would run the machine's login scripts, which replace PATH.
    "shell_snapshot",
)
_PINNED = {
    "model_provider": _PROVIDER,
    "web_search": "disabled",
    "service_tier": "default",
    "allow_login_shell": False,
    "analytics.enabled": False,
    "project_root_markers": [".git"],
}
_USUAL = {
    "check_for_update_on_startup": False,
    "approval_policy": "never",
    # Codex's own skills need the network.
    "skills": {"bundled": {"enabled": False}},
    "features": {"multi_agent_v2": {"expose_spawn_agent_model_overrides": False}},
}


def write(folder: Path, endpoint: Endpoint, *settings: config.Values) -> list[str]:
    """Returns the arguments that keep a project's own settings from undoing the important ones."""
    # Under any other name than OpenAI's, Codex compacts with an ordinary call, and tries no websocket.
    provider = {
        "name": _PROVIDER,
        "base_url": endpoint.url,
        # In a variable, the token would be in the environment of every command.
        "experimental_bearer_token": endpoint.token,
        # The gateway repeats what is worth repeating.
        "request_max_retries": 0,
        "stream_max_retries": 0,
        "stream_idle_timeout_ms": NO_TIMEOUT_MS,
    }
    values = config.merged(_USUAL, *settings, {"model_providers": {_PROVIDER: provider}})
    (folder / config.FILE).write_text(tomli_w.dumps(values), "utf-8")
    return [*override(_PINNED), *without(_FEATURES_OFF)]


def without(features: Iterable[str]) -> list[str]:
    return [f"--disable={name}" for name in features]


def trusting(repository: str) -> config.Values:
    """Codex ignores the settings, subagents and hooks of a project that it is not told to trust."""
    return {
        "projects": {path: {"trust_level": "trusted"} for path in (repository, os.path.realpath(repository))}
    }
