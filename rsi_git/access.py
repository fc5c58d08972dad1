"""Which addresses a remote repository's submodules and LFS server may have, and which of them get a login."""

import re
from dataclasses import dataclass

from rsi_core.errors import Forbidden
from rsi_core.repositories import addresses
from rsi_core.text import advice
from rsi_git.submodules import host_of


@dataclass(frozen=True)
class Access:
    url: str
    # Whether git may use the login that the user or the team has for the address.
    login: bool
    # Whether the host is the repository's own, which the user has named.
    own_host: bool


def is_folder(url: str) -> bool:
    return url.startswith(("/", "file://"))


def decide(url: str, parent: str, top: str, *, stranger: bool) -> Access:
    """`url` is named by the repository at `parent`, which is the run's repository, `top`, or a submodule of it.

    A stranger's repository could name a private one of the user's, and have its own code read that. So it gets no
    login and no folder.
    """
    if is_folder(url):
        if not is_folder(parent):
            raise Forbidden("A repository on another machine may not name a folder of this one.")
        if stranger:
            raise Forbidden(f"A stranger's repository may not name a folder of this machine. {advice.TRUST}")
        return Access(url, login=True, own_host=True)
    if not stranger and host_of(url) == host_of(top) != "":
        return Access(url, login=True, own_host=True)

    url = re.sub(r"^git://(?=[^/:]+/)", "https://", url)
    if (address := addresses.parse(url)) is None:
        raise Forbidden("Only https://host/path, ssh://host/path and user@host:path are fetched.")
    home, path = addresses.parse(top), url.removeprefix(host_of(url)).lstrip("/")
    if home and address.scheme != home.scheme and address.host == home.name:
        # The user's login is for the protocol by which they named the repository.
        url, address = host_of(top) + path, home
    if stranger and address.scheme == "ssh":
        # SSH has no anonymous access.
        url = f"https://{address.name}/{path}"
    return Access(url, login=not stranger, own_host=home is not None and address.host == home.host)


def lfs_server(url: str) -> str:
    """The server that Git LFS takes for a repository's address."""
    if is_folder(url):
        return f"file://{url.removeprefix('file://')}"
    if not url.startswith(("http://", "https://", "git://")):
        return url
    return f"{re.sub('^git:', 'https:', url).rstrip('/').removesuffix('.git')}.git/info/lfs"
