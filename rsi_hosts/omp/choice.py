"""The settings under which omp chooses a project's model."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rsi_core.settings.model_choice import ModelChoice
from rsi_hosts.pi_family import model_keys
from rsi_hosts.pi_family.model_keys import ModelKeys

# The servers that omp finds by itself: the variables that can name each, and its usual address.
LOCAL_SERVERS = {
    "ollama": (("OLLAMA_BASE_URL", "OLLAMA_HOST"), "http://127.0.0.1:11434"),
    "llama.cpp": (("LLAMA_CPP_BASE_URL",), "http://127.0.0.1:8080"),
    "lm-studio": (("LM_STUDIO_BASE_URL",), "http://127.0.0.1:1234"),
}
_PATHS = ("path", "paths", "pathPrefix", "pathPrefixes")
_SCOPED = {"enabledModels": "models", "disabledProviders": "providers"}


def settings(own: ModelKeys, project: ModelChoice, home: Path) -> dict[str, Any]:
    """omp is asked outside the project, so entries that apply only under certain paths are decided here."""
    values = model_keys.merged([own, model_keys.of(project)])

    def applies(entry: Mapping[str, Any]) -> bool:
        paths = (re.sub(r"^~(?=/|$)", lambda _: str(home), path) for path in _strings(entry, *_PATHS))
        cwd = project.cwd
        return cwd is not None and any(
            Path(cwd).is_relative_to(os.path.normpath(Path(cwd, p))) for p in paths
        )

    for key in _SCOPED.keys() & values.keys():
        names: list[str] = []
        for entry in values[key]:
            if isinstance(entry, str):
                names.append(entry)
            elif applies(entry):
                names += _strings(entry, "values", "items", _SCOPED[key])
        values[key] = names
    return values


def _strings(entry: Mapping[str, Any], *keys: str) -> Iterator[str]:
    for key in keys:
        value = entry.get(key)
        yield from [value] if isinstance(value, str) else value or ()


def default_role(values: Mapping[str, Any]) -> str | None:
    """The models of the role `default`, of which omp takes the first that it has."""
    return ",".join(_strings(values.get("modelRoles", {}), "default")) or None


def listing_origin(provider: str, entry: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    """The server from which omp learns this provider's models. It is empty if the models need no discovery."""
    if entry:
        address = entry.get("baseUrl", "") if entry.get("discovery") else ""
    elif provider in LOCAL_SERVERS:
        names, usual = LOCAL_SERVERS[provider]
        name = next((name for name in names if variables.get(name, "").strip()), "")
        address = variables[name].strip() if name else usual
        if name == "OLLAMA_HOST":
            # Ollama's own variable may leave out the scheme, the host or the port.
            address = address if "://" in address else f"http://{re.sub('^:', '127.0.0.1:', address)}"
            address = re.sub(r"^(http://[^:/]+)/?$", r"\1:11434", address)
    else:
        address = ""
    return address and "{0.scheme}://{0.netloc}".format(urlsplit(address))
