"""Where the proxy may connect to, and whether it goes through the user's own proxy."""

import asyncio
import base64
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import psutil

from rsi_core.errors import SettingsError
from rsi_core.networks import Allowed, Network, is_loopback, is_public_name

_TLS_PORT = 443


class NotAllowed(Exception):
    """The host is neither public nor listed."""


@dataclass(frozen=True)
class UsersProxy:
    host: str
    port: int
    tls: bool
    headers: list[tuple[str, str]]

    @classmethod
    def parse(cls, url: str) -> "UsersProxy":
        with suppress(ValueError):
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.hostname and parts.scheme in ("http", "https"):
                login = unquote(f"{parts.username}:{parts.password or ''}").encode()
                basic = ("Proxy-Authorization", f"Basic {base64.b64encode(login).decode()}")
                tls = parts.scheme == "https"
                port = parts.port or (_TLS_PORT if tls else 80)
                return cls(parts.hostname, port, tls, [basic] if parts.username else [])
        raise SettingsError(
            "The network of this setup is filtered, which works only through an HTTP or HTTPS proxy. "
            "Set http_proxy and https_proxy to one, as http://HOST:PORT."
        )


class Routes:
    def __init__(self, allowed: Allowed, variables: Mapping[str, str], fallback: str | None = None) -> None:
        """`variables` are the shell's proxy variables, and `fallback` is the proxy to use if they name none."""
        self.allowed, self._attached = allowed, _attached()
        # Lower case sorts last, and so wins.
        named = {name.lower().removesuffix("_proxy"): url for name, url in sorted(variables.items()) if url}
        self._bypassed = {"no": named.get("no", "")}
        self._proxies = {
            scheme: UsersProxy.parse(url)
            for scheme in ("http", "https")
            if (url := named.get(scheme) or named.get("all") or fallback)
        }

    def proxy(self, scheme: str, host: str, port: int) -> UsersProxy | None:
        direct = is_loopback(host) or proxy_bypass_environment(f"{host}:{port}", self._bypassed)
        return None if direct else self._proxies.get(scheme)

    async def targets(self, host: str, port: int, proxy: UsersProxy | None) -> list[str]:
        """The addresses to try, in order. A name is resolved only here, so it cannot change after it was checked."""
        if self.allowed.names(host, port):
            return [host]
        # Some networks resolve public names only at their proxy, and some proxies accept only names. The proxy's
        # own rules then decide, so this is limited to the port of HTTPS.
        by_name = [host] if proxy and port == _TLS_PORT and is_public_name(host) else []
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if by_name:
                return by_name
            raise
        addresses = list(dict.fromkeys(ip_address(each[4][0]) for each in found))
        if not self.allowed.permits(addresses, port, self._attached):
            raise NotAllowed
        return [*map(str, addresses), *by_name]


def _attached() -> list[Network]:
    """The networks of this machine's interfaces. A server and its LAN can have public addresses."""
    found = []
    for each in (each for interface in psutil.net_if_addrs().values() for each in interface):
        if each.family in (socket.AF_INET, socket.AF_INET6):
            address = ip_address(each.address.partition("%")[0])
            bits = int(ip_address(each.netmask)).bit_count() if each.netmask else address.max_prefixlen
            found.append(ip_network((address, bits), strict=False))
    return found
