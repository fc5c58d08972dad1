"""A model provider on loopback whose answers come from a script. No model is involved."""

import json
import secrets
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from rsi_cli.demo.billing import PRICES, Prices, Usage, meter
from rsi_cli.demo.dialects import DIALECTS
from rsi_cli.demo.messages import Call, Json, Reply, Request, Script, Turn
from rsi_cli.demo.script import respond

__all__ = ["Call", "Exchange", "ModelServer", "Reply", "Request", "Turn"]


@dataclass(frozen=True)
class Exchange:
    request: Request
    reply: Reply
    usage: Usage
    usd: float


class ModelServer:
    def __init__(self, script: Script = respond, key: str | None = None) -> None:
        self.script = script
        self.key = key or f"scripted-{secrets.token_hex(16)}"
        self._prices: dict[tuple[str, str], Prices] = {}
        self._calls: list[Exchange] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._listener = _Listener(self)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._listener.closing.set()
        self._listener.shutdown()
        self._listener.server_close()

    @property
    def calls(self) -> list[Exchange]:
        """Every request so far. Each is recorded before it is answered, so one whose client died counts."""
        with self._lock:
            return list(self._calls)

    @property
    def usd(self) -> float:
        return sum(call.usd for call in self.calls)

    def provider(
        self, api: str = "openai-completions", cost: Prices | None = PRICES, **model_fields: Any
    ) -> Json:
        """An entry for pi's models.json. The model is billed at `cost`; None hides the default prices."""
        model = {"id": "model", "contextWindow": 128_000, "maxTokens": 8_192, **model_fields}
        if cost is not None:
            model["cost"] = dict(cost)
        self._prices[api, model["id"]] = model.get("cost", PRICES)
        return {"baseUrl": self.url + DIALECTS[api].BASE, "api": api, "apiKey": self.key, "models": [model]}

    def accept(self, api: str, request: Request) -> Exchange:
        reply, usage = meter(len(request.raw), request.max_tokens, self._answer(request))
        listed = usage.usd(self._prices.get((api, request.model), PRICES))
        exchange = Exchange(request, reply, usage, listed if reply.cost is None else reply.cost)
        with self._lock:
            self._calls.append(exchange)
        return exchange

    def _answer(self, request: Request) -> Reply:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key not in (bearer, request.headers.get("x-api-key")):
            return Reply(status=401, error="Incorrect API key provided.")
        try:
            return self.script(request)
        except Exception as error:
            # Not a 500, which clients would retry.
            return Reply(status=400, error=f"The script raised {error!r}")


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, owner: ModelServer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.owner = owner
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay off the terminal, which belongs to the run's progress."""

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        api = next((name for name, dialect in DIALECTS.items() if path.endswith(dialect.PATH)), None)
        if api is None:
            return self._refuse(Reply(status=404, error=f"No dialect is served at {path}"))
        try:
            request = self._read(api, raw)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._refuse(Reply(status=400, error=f"Not a request in the {api} dialect: {error!r}"))

        exchange = self.server.owner.accept(api, request)
        return self._stream(api, exchange) if exchange.reply.status == 200 else self._refuse(exchange.reply)

    def _read(self, api: str, raw: bytes) -> Request:
        body = json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, query = DIALECTS[api].read(body), urlsplit(self.path).query
        return replace(request, model=body["model"], query=query, headers=headers, body=body, raw=raw)

    def _stream(self, api: str, exchange: Exchange) -> None:
        reply, dialect = exchange.reply, DIALECTS[api]
        if reply.drop == "before":
            return
        content, ending = dialect.stream(exchange.request.model, reply, exchange.usage)
        if reply.stream is not None:
            content, ending = [reply.stream], []
        if reply.stream_error:
            ending = [dialect.error(reply.stream_error, reply.error)]
        self._begin(200, {"Content-Type": "text/event-stream", **reply.headers})
        for part in content:
            self.server.closing.wait(reply.pace)
            self.wfile.write(part.encode())
        self.server.closing.wait(reply.delay)
        if not reply.drop:
            self.wfile.write("".join(ending).encode())

    def _refuse(self, reply: Reply) -> None:
        self.server.closing.wait(reply.delay)
        self._begin(reply.status, {"Content-Type": "application/json", **reply.headers})
        error = {"type": "api_error", "message": reply.error}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
