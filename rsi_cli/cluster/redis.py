"""The cluster's Redis. It carries only wake-ups, so it keeps nothing on disk."""

import socket
from pathlib import Path

from rsi_cli.cluster import environment
from rsi_cli.cluster.service import Service


class Redis(Service):
    name = "redis"

    def __init__(self, server: Path, sockets: Path) -> None:
        self._socket = str(sockets / "redis")
        self.url = f"redis+socket://{self._socket}"
        options = ["--port", "0", "--unixsocket", self._socket, "--unixsocketperm", "700", "--save", ""]
        super().__init__([server, *options], environment.for_servers())

    def is_ready(self) -> bool:
        return self._ask(b"PING").startswith(b"+PONG")

    def has_listener(self) -> bool:
        """Whether some client is waiting for a message."""
        clients = self._ask(b"INFO clients")
        return bool(clients) and b"\nblocked_clients:0\r" not in clients

    def _ask(self, command: bytes) -> bytes:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(1)
            try:
                connection.connect(self._socket)
                connection.sendall(command + b"\r\n")
                return connection.recv(4096)
            except OSError:
                return b""
