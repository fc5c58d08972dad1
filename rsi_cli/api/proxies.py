"""Which proxy a request to a shared cluster goes through."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult
from urllib.request import getproxies, proxy_bypass

from rsi_core.errors import SettingsError
from rsi_core.networks import is_loopback


def for_address(address: SplitResult) -> str | None:
    """An address on this machine never gets one, so no proxy sees the local cluster's token."""
    named, host = getproxies(), address.hostname or ""
    proxy = named.get(address.scheme) or named.get("all")
    if (
        not proxy
        or is_loopback(host)
        or proxy_bypass(address.netloc)
        or _in_ranges(host, named.get("no", ""))
    ):
        return None
    # urllib would speak plain HTTP to any other kind, and so show the proxy's password to the network.
    if not (proxy := proxy if "://" in proxy else f"http://{proxy}").lower().startswith("http://"):
        raise SettingsError(
            f"rsi reaches a cluster only through an http:// proxy. Set {address.scheme}_proxy to one, "
            f"or add {host} to no_proxy."
        )
    return proxy


def _in_ranges(host: str, no_proxy: str) -> bool:
    """urllib matches only names, while no_proxy often holds ranges such as 10.0.0.0/8."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
