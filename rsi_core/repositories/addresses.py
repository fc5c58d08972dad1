"""Repository addresses on a shared cluster.

Only plain forms are accepted, since git, curl and ssh each parse unusual ones differently.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rsi_core.errors import Forbidden
from rsi_core.text import advice

_HOST = r"(?P<host>[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)"
_PORT = r"(?::(?P<port>[1-9][0-9]{0,4}))?"
_USER = r"(?:[a-z0-9_][\w.-]*@)?"
_FORMS = [
    re.compile(form, re.ASCII | re.IGNORECASE)
    for form in (
        # Git takes a scheme in capitals for the name of a helper program.
        rf"(?P<scheme>(?-i:https?))://{_USER}{_HOST}{_PORT}/[\w./~+%-]+",
        rf"(?P<scheme>(?-i:ssh))://{_USER}{_HOST}{_PORT}/[\w~][\w./~+-]*",
        rf"{_USER}{_HOST}:/?[\w~][\w./~+-]*",
    )
]
_DEFAULT_PORTS = {"http": "80", "https": "443", "ssh": "22"}


@dataclass(frozen=True)
class Address:
    scheme: str
    # With its port, unless that is the scheme's own.
    host: str

    @property
    def name(self) -> str:
        return self.host.partition(":")[0]

    @property
    def port(self) -> str:
        return self.host.partition(":")[2] or _DEFAULT_PORTS[self.scheme]

    @property
    def permit(self) -> str:
        """What an admin must list for it. Plain HTTP exposes credentials, so it needs an entry of its own."""
        return f"http://{self.host}" if self.scheme == "http" else self.host


def check_host(entry: str) -> str:
    """A port stays as it is written, since some hosts offer SSH on port 443."""
    host = entry.strip().lower().removeprefix("https://").removeprefix("ssh://").rstrip("/")
    if not (found := re.fullmatch(rf"(http://)?{_HOST}{_PORT}", host)) or int(found["port"] or 0) > 65535:
        raise ValueError(f"{entry!r} should be HOST, HOST:PORT or http://HOST:PORT")
    return host


def parse(url: str) -> Address | None:
    """None unless `url` is spelt plainly."""
    found = next((match.groupdict() for form in _FORMS if (match := form.fullmatch(url))), None)
    if found is None:
        return None
    scheme, port = found.get("scheme", "ssh"), found.get("port")
    return Address(
        scheme, found["host"].lower() + ("" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}")
    )


def allowed(url: str, hosts: Collection[str]) -> Address:
    """Raises Forbidden unless `url` is a repository on one of `hosts`."""
    if (address := parse(url)) is None:
        raise Forbidden(
            f"A shared cluster takes a repository only as https://host/path, ssh://host/path or user@host:path, "
            f"and not as {url}.",
            terminal="To probe a folder, go into it and leave --repo out.",
        )
    spelt_out = ":" not in address.host and f"{address.permit}:{address.port}" in hosts
    if address.permit not in hosts and not spelt_out:
        remedy = advice.ALLOW_GIT_HOST.format(hosts=",".join([*hosts, address.permit]))
        raise Forbidden(f"Your team may not use the git host {address.permit}. {remedy}")
    return address
