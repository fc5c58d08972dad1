"""The forges that are known by their host's name alone."""

from typing import Literal

Kind = Literal["github", "gitlab", "gitea"]

_HOSTS: dict[str, tuple[Kind, str]] = {
    "github.com": ("github", "https://github.com"),
    "www.github.com": ("github", "https://github.com"),
    "ssh.github.com": ("github", "https://github.com"),
    "gitlab.com": ("gitlab", "https://gitlab.com"),
    "altssh.gitlab.com": ("gitlab", "https://gitlab.com"),
    "codeberg.org": ("gitea", "https://codeberg.org"),
    "gitea.com": ("gitea", "https://gitea.com"),
}


def of(host: str) -> tuple[Kind, str] | None:
    """The kind of forge, and the address of its pages."""
    if host.endswith(".ghe.com"):
        return "github", f"https://{host}"
    return _HOSTS.get(host)
