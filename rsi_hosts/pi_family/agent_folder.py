"""The agent folder of one attempt. It holds one connection, and nothing else of the user's."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rsi_core.metering.calls import CHAT
from rsi_core.settings.schema import TOOLS
from rsi_hosts.protocol import Box, Endpoint, Invocation, Model, agent_folder_in

# The extension that keeps an editor's tools inside its working folder, in either host.
OWN_FOLDER = Path(__file__).with_name("own_folder.mjs")
# The extension that prints what the host has loaded.
LISTING = Path(__file__).with_name("loaded.mjs")
EXTENSIONS = (OWN_FOLDER, LISTING)


def write(box: Box, files: Mapping[str, object]) -> None:
    for name, content in files.items():
        (agent_folder_in(box) / name).write_text(json.dumps(content))


def one_model(model: Model, endpoint: Endpoint) -> dict[str, Any]:
    """A file of models, for either host, that has only this one."""
    stated = {
        "id": model.id,
        "contextWindow": model.context_window,
        "maxTokens": model.max_tokens,
        "cost": model.prices.model_dump(exclude={"tiers"}),
    }
    entry = {"baseUrl": endpoint.url, "api": CHAT, "apiKey": endpoint.token, "models": [stated]}
    return {"providers": {model.provider: entry}}


def trivial_task(model: Model) -> Invocation:
    return Invocation(model.name, "Task:\nReply with the word OK.", TOOLS)


def listing_flags(extensions: bool) -> list[str]:
    return ["--extension", str(LISTING), *([] if extensions else ["--no-extensions"])]


def rewritten(value: Any, without: set[str], header: Callable[[str], str] = str) -> Any:
    """A provider's entry without some fields, at any depth."""
    if isinstance(value, list):
        return [rewritten(item, without, header) for item in value]
    if not isinstance(value, dict):
        return value
    entry = {key: rewritten(item, without, header) for key, item in value.items() if key not in without}
    if "headers" in entry:
        entry["headers"] = {name: header(text) for name, text in value["headers"].items()}
    return entry


def named_files(variables: Mapping[str, str]) -> list[Path]:
    """Some providers' variables name a file of credentials."""
    return [Path(value) for value in variables.values() if os.path.isabs(value) and os.path.isfile(value)]
