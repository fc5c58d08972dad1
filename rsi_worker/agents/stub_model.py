"""A model that costs nothing: it keeps what it is sent, and answers with one word."""

import json
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Self

from rsi_core.limits import MAX_TRANSCRIPT_BYTES
from rsi_hosts.protocol import Endpoint
from rsi_worker.sandbox.entry import GATEWAY_PORT

_CHUNK = {
    "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Ready."}, "finish_reason": "stop"}]
}


class StubModel:
    def __init__(self, *, isolated: bool) -> None:
        """An `isolated` host has a network of its own, from which its sandbox hands out a listener."""
        self.sent: list[str] = []
        self._server = HTTPServer(("127.0.0.1", 0), self._handler(), bind_and_activate=False)
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True)
        port = GATEWAY_PORT
        if not isolated:
            self._listen_on(listener := socket.create_server(("127.0.0.1", 0)))
            port = listener.getsockname()[1]
        self.endpoint = Endpoint(
            f"http://127.0.0.1:{port}", secrets.token_hex(16), self._listen_on if isolated else None
        )

    def _listen_on(self, listener: socket.socket) -> None:
        self._server.socket.close()
        self._server.socket = listener
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        stub = self

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_POST(self) -> None:
                with suppress(ValueError, RecursionError, OSError):
                    size = int(self.headers.get("Content-Length", ""))
                    body = self.rfile.read(max(0, min(size, MAX_TRANSCRIPT_BYTES)))
                    if not stub.sent and self.headers.get("Authorization") == f"Bearer {stub.endpoint.token}":
                        stub.sent.append("\n".join(_texts(json.loads(body))))
                    self.send_response(200)
                    self.send_header("Content-Type", "text/event-stream")
                    self.end_headers()
                    self.wfile.write(f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n".encode())

            def log_message(self, *_args: Any) -> None:
                """A worker's log is no place for these."""

        return Handler


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
