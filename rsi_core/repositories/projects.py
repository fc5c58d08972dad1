"""Naming projects, and the addresses that they come from."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from rsi_core.errors import UsageError

_SCP = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//|:)(?P<path>.+)")
_OWN_PORTS = {"https": "443", "http": "80", "ssh": "22", "git": "9418"}


@dataclass(frozen=True)
class RemoteAddress:
    scheme: str
    name: str
    # Empty if it is the scheme's own.
    port: str
    # Without `.git`, and without a slash at either end.
    path: str

    @property
    def host(self) -> str:
        return f"{self.name}:{self.port}" if self.port else self.name

    @property
    def is_web(self) -> bool:
        return self.scheme in ("https", "http")


def split(url: str) -> RemoteAddress | None:
    """None if `url` is not on another machine."""
    if scp := _SCP.fullmatch(url):
        scheme, name, port, path = "ssh", scp["host"], "", scp["path"]
    else:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        if parts.scheme not in _OWN_PORTS or not parts.hostname:
            return None
        stated = re.search(r":(\d+)$", parts.netloc)
        scheme, name, path = parts.scheme, parts.hostname, parts.path
        port = stated[1] if stated and stated[1] != _OWN_PORTS[scheme] else ""
    return RemoteAddress(scheme, name.lower(), port, path.strip("/").removesuffix(".git"))


def normalise(url: str) -> str | None:
    """`host/path`, the same for each way to spell a remote. None if `url` is not on another machine."""
    remote = split(url)
    return f"{remote.name}/{remote.path}".lower() if remote else None


def key(repository: str, subdir: str) -> str:
    return f"{repository}#{subdir}" if subdir else repository


def name(project_key: str) -> str:
    return re.split("[/#:]", project_key.rstrip("/"))[-1].removesuffix(".git") or "project"


def check_address(url: str, ref: str | None) -> None:
    remote = normalise(url)
    if url.startswith("-") or (remote or "").startswith("-") or not (remote or url.startswith("/")):
        raise UsageError(f"{url} is not a git URL or a folder. Use https://host/path or user@host:path.")
    if _holds_a_secret(url):
        raise UsageError(
            "The repository's URL holds a password or a token, which would be stored with the run. "
            "Leave it out, and let git's credential helper supply it."
        )
    if ref is not None and not re.fullmatch(r"[^-\s:~^?*\[\\][^\s:~^?*\[\\]*", ref):
        raise UsageError(f"{ref!r} is not the name of a branch, a tag or a commit.")


def _holds_a_secret(url: str) -> bool:
    if (found := re.match(r"https?://([^/]*)@(.*)", url, re.IGNORECASE)) is None:
        return False
    # Azure DevOps gives addresses whose user is the organisation, which the host or the path names as well.
    user, public = found[1].lower(), re.split("[./]", found[2].lower())
    return ":" in user or (len(user) >= 20 and user not in public)
