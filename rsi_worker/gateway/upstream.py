"""The provider's side of the gateway."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Self
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import truststore
from aiohttp import web

from rsi_core.metering.calls import PATHS
from rsi_hosts.protocol import Route
from rsi_worker.process.environment import Shell

KEY_HEADERS = ("authorization", "x-api-key")
# These headers describe one connection or its encoding, and are not forwarded.
_HOP_BY_HOP = {
    *("host", "connection", "keep-alive", "upgrade", "te", "expect", "proxy-authorization"),
    *("transfer-encoding", "content-length", "content-encoding", "accept-encoding"),
}
# The agent gets only these response headers. Others can name the account, repeat a secret, or redirect it.
_FOR_THE_AGENT = (
    "content-type",
    "retry-after",
    "retry-after-ms",
    "x-should-retry",
    "request-id",
    "x-request-id",
)
_CONNECT_SECONDS = 30
# Many servers close an idle connection after five seconds. A call lost that way would have to be made again.
_IDLE_SECONDS = 4


class Upstream:
    def __init__(self, route: Route, shell: Shell) -> None:
        self._route, self._shell = route, shell
        self._url = route.base_url.rstrip("/") + PATHS[route.api]

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=_IDLE_SECONDS),
            timeout=timeout,
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self._session.close()

    async def send(self, request: web.Request, body: bytes) -> aiohttp.ClientResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        headers = {name: value for name, value in headers.items() if name not in _HOP_BY_HOP}
        for name in headers.keys() & KEY_HEADERS:
            del headers[name]
            if key := self._route.key:
                headers[name] = f"Bearer {key}" if name == "authorization" else key
        headers |= {name.lower(): value for name, value in self._route.headers.items()}
        beta = {"beta": "true"} if request.query.get("beta") == "true" else {}
        return await self._session.post(
            self._url,
            params={**beta, **self._route.query},
            data=body,
            headers=headers,
            proxy=proxy_for(self._url, self._shell, self._route.proxy),
            ssl=authorities(self._shell) if self._url.startswith("https:") else True,
            allow_redirects=False,
        )


def proxy_for(url: str, shell: Shell, otherwise: str | None = None) -> str | None:
    proxies = {name.lower().removesuffix("_proxy"): value for name, value in shell.proxies.items()}
    address = urlsplit(url)
    bypassed = {"no": f"localhost,127.0.0.1,::1,{proxies.get('no', '')}"}
    if proxies.get("no") == "*" or proxy_bypass_environment(address.hostname, bypassed):
        return None
    proxy = proxies.get(address.scheme) or proxies.get("http") or otherwise
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def authorities(shell: Shell) -> ssl.SSLContext:
    """The system's certificate authorities, and those that the user's pi is told to trust."""
    return _trust(*(shell.variables.get(name) for name in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")))


@cache
def _trust(*files: str | None) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for file in filter(None, files):
        with suppress(OSError):
            context.load_verify_locations(file)
    return context


def passed_back(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() in _FOR_THE_AGENT}


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a provider asks for: as milliseconds, as seconds, or as a date."""
    stated = headers.get("retry-after", "")
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(ValueError):
        return float(stated)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
    return None
