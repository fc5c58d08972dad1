"""The filtering proxy of a `setup` that has a network of its own. It is that sandbox's only way out."""

import asyncio
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from typing import Self

import h11

from rsi_core.networks import is_loopback
from rsi_worker.egress.relay import Relay
from rsi_worker.egress.routes import Routes
from rsi_worker.process.entry import GATEWAY_PORT

# Further connections wait, so that one `setup` cannot use up the worker's file descriptors.
_MAX_CONNECTIONS = 128
_MAX_REFUSALS = 10
_LOWEST_UNPRIVILEGED_PORT = 1024


class Proxy:
    """Serves one program from a thread of its own, on the listeners that its sandbox hands out."""

    def __init__(self, routes: Routes, tls: ssl.SSLContext) -> None:
        self._routes, self._tls = routes, tls
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="egress", daemon=True)
        self._closing, self._free_connections = asyncio.Event(), asyncio.Semaphore(_MAX_CONNECTIONS)
        self._tasks: set[asyncio.Task[None]] = set()
        # Many programs use no proxy for loopback, so a registry's port on the worker is bridged into the sandbox.
        self.bridged = {
            port: host
            for host, port in routes.allowed.hosts
            if host in ("localhost", "127.0.0.1")
            and port
            and _LOWEST_UNPRIVILEGED_PORT <= port != GATEWAY_PORT
        }
        # The first hosts that were asked for and not allowed.
        self.refused: list[str] = []

    @property
    def variables(self) -> dict[str, str]:
        """The variables that point programs here. Package managers' own variables override their files' proxy."""
        allowed, url = self._routes.allowed, f"http://127.0.0.1:{GATEWAY_PORT}"
        needs_proxy = any(is_loopback(host) and port not in self.bridged for host, port in allowed.hosts)
        needs_proxy |= any(network.is_loopback for network in allowed.networks)
        direct = "" if needs_proxy else "localhost,127.0.0.1,::1"
        usual = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
        own = (
            "PIP_PROXY",
            "npm_config_proxy",
            "npm_config_https_proxy",
            "YARN_HTTP_PROXY",
            "YARN_HTTPS_PROXY",
        )
        java = [
            f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={GATEWAY_PORT}"
            for scheme in ("http", "https")
        ]
        return {
            **usual,
            **{name.upper(): value for name, value in usual.items()},
            **dict.fromkeys(own, url),
            "npm_config_noproxy": direct or "localhost",
            "NODE_USE_ENV_PROXY": "1",
            "JAVA_TOOL_OPTIONS": " ".join([*java, "-Daether.connector.http.useSystemProperties=true"]),
        }

    def listen_on(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        self._loop.call_soon_threadsafe(lambda: self._track(asyncio.create_task(self._accept(listener))))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self) -> None:
        self._loop.run_until_complete(self._until_closed())
        self._loop.close()

    async def _until_closed(self) -> None:
        await self._closing.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _track(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listener: socket.socket) -> None:
        with listener:
            while True:
                await self._free_connections.acquire()
                connection, _ = await self._loop.sock_accept(listener)
                self._track(asyncio.create_task(self._serve(connection, listener.getsockname()[1])))

    async def _serve(self, connection: socket.socket, port: int) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(self._free_connections.release)
            reader, writer = await asyncio.open_connection(sock=connection)
            cleanup.callback(writer.transport.abort)
            relay = Relay(self._routes, self._tls, (reader, writer), cleanup)
            with suppress(OSError, h11.ProtocolError):
                try:
                    await (relay.bridge(self.bridged[port], port) if port in self.bridged else relay.serve())
                finally:
                    if relay.refused and relay.refused not in self.refused:
                        self.refused = [*self.refused, relay.refused][:_MAX_REFUSALS]
                writer.close()
                await writer.wait_closed()
