"""Which addresses are public, and which others a `setup` may reach."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
# The value of RSI_SETUP_ALLOW that gives a trusted `setup` the worker's own network.
ALL = "all"

# Listed here because Python's `is_global` differs between its releases, and passes multicast addresses.
_INTERNAL = [
    ip_network(block)
    for block in (
        *("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16"),
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"),
        # Carrier-grade NAT, protocol assignments and benchmarking, which VPNs and clouds use as private ranges.
        *("100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "2001::/23"),
        # Multicast, the reserved range and broadcast.
        "224.0.0.0/3",
        # Azure serves its platform on this public address.
        "168.63.129.16/32",
    )
]
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_INTERNAL_DOMAINS = {
    "localhost",
    "localdomain",
    "local",
    "internal",
    "intranet",
    "lan",
    "home",
    "corp",
    "svc",
    "arpa",
}
_HOST = re.compile(r"(?:(?P<name>[a-z0-9_][a-z0-9_.-]*)|\[(?P<v6>[0-9a-f:.]+)\])(?::(?P<port>[0-9]{1,5}))?")


def is_public(address: Address, attached: Collection[Network] = ()) -> bool:
    """`attached` are the networks of the machine's own interfaces, which are not public whatever their range."""
    if any(address in network for network in (*_INTERNAL, *attached)):
        return False
    if isinstance(address, IPv4Address):
        return True
    translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
    embedded = address.ipv4_mapped or address.sixtofour or translated
    return is_public(embedded, attached) if embedded else address in _GLOBAL_UNICAST


def is_public_name(host: str) -> bool:
    """Whether a name could be in the public DNS. An address is no name, in whatever spelling."""
    found = re.fullmatch(r"(?:[a-z0-9_-]+\.)+([a-z][a-z0-9-]+)", host)
    return found is not None and found[1] not in _INTERNAL_DOMAINS


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Allowed:
    """What may be reached although it is not public. A host without a port is allowed on every port."""

    hosts: frozenset[tuple[str, int | None]] = frozenset()
    networks: frozenset[Network] = frozenset()

    @classmethod
    def parse(cls, entries: str) -> "Allowed":
        hosts, networks = set(), set()
        for entry in re.findall(r"[^,\s]+", entries.lower()):
            try:
                networks.add(ip_network(entry))
            except ValueError:
                found = _HOST.fullmatch(entry)
                if entry == ALL or not found or not 0 < int(found["port"] or 1) < 65536:
                    raise ValueError(
                        f"{entry!r} should be HOST, HOST:PORT or a network such as 10.1.0.0/16. `{ALL}` stands alone"
                    ) from None
                hosts.add((found["name"] or found["v6"], int(found["port"]) if found["port"] else None))
        return cls(frozenset(hosts), frozenset(networks))

    def with_hosts(self, hosts: Iterable[tuple[str, int]]) -> "Allowed":
        return Allowed(self.hosts | frozenset(hosts), self.networks)

    def names(self, host: str, port: int) -> bool:
        return bool({(host, port), (host, None)} & self.hosts)

    def permits(self, addresses: Iterable[Address], port: int, attached: Collection[Network]) -> bool:
        """Whether a host with these addresses may be reached. One that is not permitted rules out the rest."""
        return all(
            is_public(address, attached)
            or self.names(str(address), port)
            or any(address in network for network in self.networks)
            for address in addresses
        )
