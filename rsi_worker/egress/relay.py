"""One connection to the proxy: a CONNECT tunnel, or one plain HTTP request."""

import asyncio
import ssl
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

import h11

from rsi_worker.egress.routes import NotAllowed, Routes, UsersProxy

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CONNECT_SECONDS = 15
_PIECE = 65536
_HOP_BY_HOP = {
    b"connection",
    b"keep-alive",
    b"proxy-connection",
    b"proxy-authorization",
    b"upgrade",
    b"expect",
}


class _Peer:
    """One side of the relay, which speaks HTTP/1.1."""

    def __init__(self, streams: Streams, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.streams, self.http = streams, h11.Connection(role)

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.streams[0].read(_PIECE))
        return event

    async def response(self) -> h11.Response:
        while isinstance(event := await self.receive(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("it closed the connection")
        return event

    async def send(self, *events: h11.Event) -> None:
        self.streams[1].write(b"".join(self.http.send(event) or b"" for event in events))
        await self.streams[1].drain()

    async def pass_body(self, other: "_Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())


class Relay:
    def __init__(self, routes: Routes, tls: ssl.SSLContext, client: Streams, cleanup: ExitStack) -> None:
        """`tls` verifies a user's proxy that speaks HTTPS. `cleanup` closes the connections that this opens."""
        self._routes, self._tls, self._cleanup = routes, tls, cleanup
        self._client = _Peer(client, h11.SERVER)
        # The host and the port, if they were not allowed.
        self.refused: str | None = None

    async def bridge(self, host: str, port: int) -> None:
        await _splice(self._client.streams, await self._open(host, port))

    async def serve(self) -> None:
        if not isinstance(request := await self._client.receive(), h11.Request):
            return
        tunnel, target = request.method == b"CONNECT", request.target.decode()
        try:
            url = urlsplit(f"http://{target}" if tunnel else target)
            host, port = url.hostname or "", url.port or 80
            # This raises for what cannot be a host's name.
            host.encode("idna")
        except ValueError:
            host = ""
        if not host or url.scheme != "http":
            await self._decline(
                400, "A request to this proxy must name a host, by CONNECT or in an http:// URL."
            )
            return
        proxy = self._routes.proxy("https" if tunnel else "http", host, port)
        try:
            server, reached = await self._connect(host, port, proxy, tunnel)
        except NotAllowed:
            self.refused = _authority(host, port)
            await self._decline(403, f"{self.refused} is neither a public host nor a configured registry.")
        except (OSError, h11.ProtocolError) as error:
            await self._decline(502, f"{_authority(host, port)} cannot be reached: {error or 'no answer'}")
        else:
            if tunnel:
                await self._tunnel(server)
                return
            path = (url.path or "/") + (f"?{url.query}" if url.query else "")
            headers = [(name, value) for name, value in _onward(request) if name.lower() != b"host"]
            headers.append((b"Host", url.netloc.rpartition("@")[2].encode()))
            if proxy:
                path = f"http://{_authority(reached, port)}{path}"
                headers += [(name.encode(), value.encode()) for name, value in proxy.headers]
            await self._forward(server, h11.Request(method=request.method, target=path, headers=headers))

    async def _connect(
        self, host: str, port: int, proxy: UsersProxy | None, tunnel: bool
    ) -> tuple[_Peer, str]:
        """A connection to the first of the host's targets that answers, and that target."""
        *others, last = await self._routes.targets(host, port, proxy)
        for target in others:
            with suppress(OSError, h11.ProtocolError):
                return await self._reach(target, port, proxy, tunnel), target
        return await self._reach(last, port, proxy, tunnel), last

    async def _reach(self, target: str, port: int, proxy: UsersProxy | None, tunnel: bool) -> _Peer:
        if proxy is None:
            return _Peer(await self._open(target, port), h11.CLIENT)
        server = _Peer(await self._open(proxy.host, proxy.port, self._tls if proxy.tls else None), h11.CLIENT)
        if tunnel:
            where = _authority(target, port)
            request = h11.Request(method="CONNECT", target=where, headers=[("Host", where), *proxy.headers])
            await server.send(request, h11.EndOfMessage())
            async with asyncio.timeout(_CONNECT_SECONDS):
                status = (await server.response()).status_code
            if status // 100 != 2:
                server.streams[1].close()
                raise ConnectionError(f"your proxy answered {status}")
        return server

    async def _open(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> Streams:
        async with asyncio.timeout(_CONNECT_SECONDS):
            streams = await asyncio.open_connection(host, port, ssl=tls)
        self._cleanup.callback(streams[1].transport.abort)
        return streams

    async def _tunnel(self, server: _Peer) -> None:
        client = self._client
        await client.receive()
        await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
        for one, other in ((client, server), (server, client)):
            other.streams[1].write(one.http.trailing_data[0])
        await _splice(client.streams, server.streams)

    async def _forward(self, server: _Peer, request: h11.Request) -> None:
        """A connection carries one request, so that no second one can pass unchecked."""
        client = self._client
        if client.http.they_are_waiting_for_100_continue:
            await client.send(h11.InformationalResponse(status_code=100, headers=[]))
        await server.send(request)
        await client.pass_body(server)
        response = await server.response()
        await client.send(
            h11.Response(status_code=response.status_code, reason=response.reason, headers=_onward(response))
        )
        await server.pass_body(client)

    async def _decline(self, status: int, why: str) -> None:
        body = f"rsi: {why}\n".encode()
        headers = [("Content-Length", str(len(body))), ("Connection", "close")]
        # Most programs show only the reason of a refused CONNECT.
        reason = "Refused by rsi" if status == 403 else "Not relayed by rsi"
        await self._client.send(h11.Response(status_code=status, reason=reason, headers=headers))
        await self._client.send(h11.Data(body), h11.EndOfMessage())


def _onward(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = set(_HOP_BY_HOP)
    # With both headers, the next hop could take the body for a second request.
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        dropped.add(b"content-length")
    kept = [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]
    return [*kept, (b"Connection", b"close")]


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def _splice(client: Streams, server: Streams) -> None:
    """Pass bytes both ways until the server has ended."""

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while piece := await reader.read(_PIECE):
                writer.write(piece)
                await writer.drain()
            if writer.can_write_eof():
                writer.write_eof()
                return
        writer.close()

    async with asyncio.TaskGroup() as group:
        upward = group.create_task(pump(client[0], server[1]))
        await pump(server[0], client[1])
        upward.cancel()
