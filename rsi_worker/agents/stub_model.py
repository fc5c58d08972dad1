"""A model that costs nothing: it keeps what it is sent, and answers with one word."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from rsi_core.limits import MAX_TRANSCRIPT_BYTES
from rsi_worker.gateway.downstream import open_endpoint

_CHUNK = {
    "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Ready."}, "finish_reason": "stop"}]
}


class StubModel(HTTPServer):
    def __init__(self, *, isolated: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.sent: list[str] = []
        self._thread = threading.Thread(target=self.serve_forever, args=[0.05], daemon=True)
        self.endpoint = open_endpoint(self._listen_on, isolated=isolated)

    def _listen_on(self, listener: socket.socket) -> None:
        self.socket.close()
        self.socket = listener
        self._thread.start()

    def server_close(self) -> None:
        if self._thread.is_alive():
            self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StubModel
    timeout = 10

    def do_POST(self) -> None:
        stub = self.server
        with suppress(ValueError, RecursionError, OSError):
            size = int(self.headers.get("Content-Length", ""))
            body = self.rfile.read(max(0, min(size, MAX_TRANSCRIPT_BYTES)))
            if not stub.sent and self.headers.get("Authorization") == f"Bearer {stub.endpoint.token}":
                stub.sent.append("\n".join(_texts(json.loads(body))))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(_CHUNK)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_args: object) -> None:
        """Keep requests out of the worker's log."""


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
