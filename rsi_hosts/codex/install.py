"""Codex's program, and how a machine gets it."""

from pathlib import Path

import tomli_w

from rsi_hosts import pricing
from rsi_hosts.codex import VERSION
from rsi_hosts.codex.config import FILE
from rsi_hosts.codex.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Endpoint, Install, Model, Npm

_PACKAGE = "@openai/codex"
_KEY_VARIABLE = "CODEX_PROVIDER_KEY"


def _fetch(npm: Npm) -> list[Path]:
    return [npm.install("codex", VERSION, "--global", f"{_PACKAGE}@{VERSION}") / "bin", npm.node()]


def _configure(folder: Path, model: Model, endpoint: Endpoint) -> dict[str, str]:
    provider = {"name": model.provider, "base_url": endpoint.url, "env_key": _KEY_VARIABLE}
    config = {
        "model": model.id,
        "model_provider": model.provider,
        "model_context_window": model.context_window,
        "model_providers": {model.provider: provider | {"wire_api": "responses"}},
        # With these left on, Codex would call OpenAI's servers although the model is elsewhere.
        "web_search": "disabled",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False, "apps": False},
    }
    (folder / FILE).write_text(tomli_w.dumps(config), "utf-8")
    pricing.state(folder, model)
    return {AGENT_FOLDER_VARIABLE: str(folder), _KEY_VARIABLE: endpoint.token}


INSTALL = Install(
    program="codex",
    oldest=(0, 177, 3),
    command=f"npm install -g {_PACKAGE}",
    runtime="Node 16 or later on PATH, if npm installed it: check `node --version`",
    fetch=_fetch,
    configure=_configure,
    keys=("CODEX_API_KEY",),
)
