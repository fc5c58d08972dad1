"""Telling a server that runs a model on the user's own hardware from a proxy to a paid one, by asking the server."""

import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

import truststore

from rsi_core.limits import MIB
from rsi_hosts.protocol import Route

_SECONDS = 20
# Python's `is_private` would also take 198.18.0.0/15, where some VPN clients place every public name.
_PRIVATE = [
    ip_network(network)
    for network in (
        *("127.0.0.0/8", "::1/128", "0.0.0.0/32"),
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fe80::/10"),
    )
]
# What these servers write into `owned_by`, in their lists of models.
_OWNERS = ("llamacpp", "vllm", "sglang")


def runs(route: Route, model: str) -> bool:
    """Whether a private server says that it computes this model itself. Raises OSError if it does not answer."""
    own = {header.lower(): value for header, value in route.headers.items()}
    server = Server(route.base_url, {"authorization": f"Bearer {route.key}"} | own)
    return is_private(route.base_url) and server.runs(model)


def is_private(base_url: str) -> bool:
    """Hosted providers run vLLM too, so only a server on this machine or on its private network can be free."""
    try:
        found = socket.getaddrinfo(urlsplit(base_url).hostname or "", None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return False
    return all(any(ip_address(address[0]) in network for network in _PRIVATE) for *_, address in found)


@dataclass(frozen=True)
class Server:
    base_url: str
    headers: Mapping[str, str] = field(repr=False)

    def runs(self, model: str) -> bool:
        """Whether the server says that it computes this model itself. Raises OSError if it does not answer."""
        software, listed = self._list("/v1/models", "data")
        owners = {str(entry.get("id")): entry.get("owned_by") for entry in listed}
        if owners.get(model) in _OWNERS:
            return True
        # With a single model, llama.cpp answers to any name. While it loads that model, it lists none.
        if list(owners.values()) == ["llamacpp"] or software == "llama.cpp":
            return True
        return self._is_in_ollama(model) or self._is_in_lm_studio(model)

    def _is_in_ollama(self, model: str) -> bool:
        name = model.lower().removesuffix(":local")
        # Ollama passes a cloud model's calls on. Its tag says so, and a copy under another name has a `remote_host`.
        if name.endswith(":cloud") or (":" in name and name.endswith("-cloud")):
            return False
        return any(
            str(entry.get("name")).lower() in (name, f"{name}:latest") and not entry.get("remote_host")
            for entry in self._list("/api/tags", "models")[1]
        )

    def _is_in_lm_studio(self, model: str) -> bool:
        listed = self._list("/api/v0/models", "data")[1]
        return any(entry.get("id") == model and entry.get("compatibility_type") for entry in listed)

    def _list(self, path: str, key: str) -> tuple[str | None, list[dict[str, Any]]]:
        """The reply's `Server` header, and the objects under `key`. A reply of any other shape has none."""
        url = urlsplit(self.base_url)
        connection = (
            HTTPSConnection(
                url.netloc, timeout=_SECONDS, context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
            if url.scheme == "https"
            else HTTPConnection(url.netloc, timeout=_SECONDS)
        )
        software = None
        with closing(connection), suppress(HTTPException, ssl.SSLError, ValueError, LookupError, TypeError):
            connection.request("GET", url.path.rstrip("/").removesuffix("/v1") + path, headers=self.headers)
            reply = connection.getresponse()
            software = reply.getheader("Server")
            return software, [
                entry for entry in json.loads(reply.read(8 * MIB))[key] if isinstance(entry, dict)
            ]
        return software, []
