"""The cluster's API: its port, its token and its health."""

import json
import secrets
import socket
import sys
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

from rsi_cli.cluster import environment, handoffs, paths
from rsi_cli.cluster.address_file import Address
from rsi_cli.cluster.service import Service
from rsi_core import atomic


class Health(NamedTuple):
    busy: bool
    idle_seconds: float


def health(address: Address, *, timeout: float) -> Health | None:
    """What the API says of itself, or None if it does not answer."""
    try:
        with closing(HTTPConnection(address.url.removeprefix("http://"), timeout=timeout)) as connection:
            connection.request("GET", "/healthz")
            fields = json.load(connection.getresponse())
        return Health(fields["busy"], fields["idle_seconds"])
    except (OSError, HTTPException, ValueError, KeyError):
        return None


class Api(Service):
    name = "api"

    def __init__(self, stores: Mapping[str, str]) -> None:
        # The supervisor owns the socket, so while the API restarts, the port stays and requests wait.
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self.address = Address(f"http://127.0.0.1:{self._listener.getsockname()[1]}", _token())
        super().__init__(
            [sys.executable, "-P", "-m", "rsi_api", "serve", "--fd", str(self._listener.fileno())],
            {
                **environment.minimal(),
                **stores,
                "RSI_LOCAL_TOKEN": self.address.token,
                "RSI_HANDOFF_DIR": str(handoffs.folder()),
            },
            inherits=[self._listener.fileno()],
        )

    def is_ready(self) -> bool:
        return health(self.address, timeout=2) is not None


def _token() -> str:
    file = paths.home() / "token"
    if not file.exists() or not file.stat().st_size:
        atomic.write(file, f"rsi_{secrets.token_urlsafe(32)}", private=True)
    return file.read_text().strip()
