"""Claude Code's program, and how a machine gets it."""

import json
import platform
import sys
from dataclasses import replace
from pathlib import Path

from rsi_hosts import pricing
from rsi_hosts.claude import VERSION, settings
from rsi_hosts.claude.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Endpoint, Install, Model, Npm

_PACKAGE = "@anthropic-ai/claude-code"


def _fetch(npm: Npm) -> list[Path]:
    # The main package only links to this one's program, in a script that rsi does not let npm run.
    native = f"{_PACKAGE}-{sys.platform}-{'arm64' if platform.machine() in ('aarch64', 'arm64') else 'x64'}"
    return [npm.install("claude", VERSION, f"{native}@{VERSION}") / "node_modules" / native]


def _configure(folder: Path, model: Model, endpoint: Endpoint) -> dict[str, str]:
    env = {
        # Claude Code adds `/v1` itself.
        "ANTHROPIC_BASE_URL": endpoint.url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": endpoint.token,
        "ANTHROPIC_MODEL": model.name,
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(model.max_tokens),
        # Without this, Claude Code would call Anthropic's servers although the model is elsewhere.
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    # An empty value here cancels the shell's.
    cancelled = dict.fromkeys(("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", *settings.PLATFORMS), "")
    (folder / settings.FILE).write_text(json.dumps({"env": env | cancelled}))
    # Claude Code has no names for providers, so the model's whole name is its id.
    pricing.state(folder, replace(model, id=model.name))
    return {AGENT_FOLDER_VARIABLE: str(folder)}


INSTALL = Install(
    program="claude",
    oldest=(2, 1, 358),
    command=f"npm install -g {_PACKAGE}",
    runtime="the native program that npm's install script puts in place: install it without --ignore-scripts",
    fetch=_fetch,
    configure=_configure,
    keys=("ANTHROPIC_API_KEY",),
)
