"""The agent's side of the gateway."""

import asyncio
import json
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from rsi_hosts.protocol import Endpoint
from rsi_worker.process.entry import GATEWAY_PORT

KEEP_ALIVE_SECONDS = 10


def open_endpoint(listen_on: Callable[[socket.socket], None], path: str = "", *, isolated: bool) -> Endpoint:
    """Give `listen_on` a socket that the agent can reach. An `isolated` agent's sandbox supplies it later."""
    port, token = GATEWAY_PORT, f"rsi-{secrets.token_hex(24)}"
    if not isolated:
        listen_on(listener := socket.create_server(("127.0.0.1", 0)))
        port = listener.getsockname()[1]
    return Endpoint(f"http://127.0.0.1:{port}{path}", token, listen_on if isolated else None)


def error_reply(status: int, message: str) -> web.Response:
    """In a shape that the clients of all three dialects read."""
    error = {"type": "gateway_error", "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


async def kept_alive(
    request: web.Request, coming: Awaitable[web.Response], interval: float = KEEP_ALIVE_SECONDS
) -> web.StreamResponse:
    """Send a reply once it is ready, and comments until then.

    The gateway holds a reply back until it is whole. The hosts' idle timeouts are turned off for that,
    but a project's own settings can turn them on again.
    """
    task = asyncio.ensure_future(coming)
    stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
    while not (await asyncio.wait([task], timeout=interval))[0]:
        with suppress(ConnectionError, RuntimeError):
            await stream.prepare(request)
            await stream.write(b": waiting for the provider\n\n")
    reply = task.result()
    if not stream.prepared:
        return reply
    body = reply.body if isinstance(reply.body, bytes) else b""
    with suppress(ConnectionError, RuntimeError):
        await stream.write(body if reply.status == 200 else _error_event(reply.status, body))
    return stream


def _error_event(status: int, body: bytes) -> bytes:
    """It is too late to send the status, so the error goes into the stream, in every dialect's shape."""
    message = f"{status} {body.decode(errors='replace')}"
    error = {"message": message}
    events = (
        {"type": "error", "code": status, "message": message, "error": error},
        {"type": "response.failed", "response": {"status": "failed", "error": error}},
    )
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
