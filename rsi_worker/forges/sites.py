"""Which forge a remote is on. Only the worker's files and the user's own settings decide, never a project's."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import urlsplit

from rsi_core.errors import SettingsError, UsageError
from rsi_core.repositories import projects, public_forges
from rsi_core.repositories.projects import RemoteAddress
from rsi_core.repositories.public_forges import Kind
from rsi_worker import team_secrets
from rsi_worker.forges import own_tools
from rsi_worker.runtime.job import Job

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)} | {"forgejo": "gitea"}
_KEYS = ("kind", "url", "token")
_SITE = re.compile(r"https?://[\w.-]+(:\d{1,5})?(/[\w~-][\w.~-]*)*", re.ASCII | re.IGNORECASE)
# A part such as `..` would lead the token to another route.
_PART = re.compile(r"(?!\.+$)[\w.+-]+", re.ASCII)


@dataclass(frozen=True)
class Site:
    kind: Kind
    # The address of the forge's pages, with any subpath.
    url: str
    # The repository's, such as `group/subgroup/name`.
    path: str
    # Where the user finds the worker's file for it, and the token that the file holds.
    file: str
    token: str | None = field(default=None, repr=False)


def locate(job: Job, url: str) -> Site | None:
    if (remote := projects.split(url)) is None:
        return None
    if (site := _site(job, remote)) or not job.config.local:
        return site
    meant = own_tools.without_aliases(job, url)
    return _site(job, meant) if meant else None


def _site(job: Job, remote: RemoteAddress) -> Site | None:
    file = team_secrets.place(job, "forge", remote.host)
    text = team_secrets.read(job, "forge", remote.host)
    public = public_forges.of(remote.name)
    if text is None and public is None:
        return None
    stated = _parse(text or "", file)
    if token := stated.get("token"):
        job.secrets.append(token)

    # The default is never plain HTTP, which would show the token to the network.
    kind, url = public or (None, f"https://{remote.host if remote.is_web else remote.name}")
    if "kind" in stated:
        kind = _KINDS.get(stated["kind"].lower())
    if kind is None:
        raise SettingsError(
            f'{file} needs a line such as `kind = "gitlab"`, with one of {", ".join(_KINDS)}.'
        )
    if "url" in stated:
        url = stated["url"].rstrip("/")
    elif remote.scheme == "http" and not public:
        raise SettingsError(f'{file} needs `url = "http://{remote.host}"` to send its token over plain HTTP.')
    if not _SITE.fullmatch(url):
        raise SettingsError(
            f"The url in {file} should be like https://HOST, https://HOST:PORT or https://HOST/PATH."
        )
    url = re.sub("^[^/]*//[^/]*", lambda origin: origin[0].lower(), url)
    return Site(kind, url, _repository(remote, kind, url, file), file, token)


def _parse(text: str, file: str) -> dict[str, str]:
    """No message quotes the text, since any part of it may be a token."""
    form = f'{file} should hold only lines such as `kind = "gitlab"`, for {", ".join(_KEYS)}.'
    try:
        stated = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise SettingsError(form) from None
    found = {key.lower(): value.strip() for key, value in stated.items() if isinstance(value, str)}
    if len(found) < len(stated) or found.keys() - _KEYS:
        raise SettingsError(form)
    return found


def _repository(remote: RemoteAddress, kind: Kind, url: str, file: str) -> str:
    """An SSH address lacks the forge's subpath."""
    parts = remote.path.split("/")
    subpath = urlsplit(url).path.split("/")[1:] if remote.is_web else []
    inside = parts[len(subpath) :]
    fits = len(inside) >= 2 if kind == "gitlab" else len(inside) == 2
    if parts[: len(subpath)] != subpath or not fits or not all(map(_PART.fullmatch, inside)):
        raise UsageError(
            f"{remote.host}/{remote.path} is not the address of a repository on {url}. "
            f"If the forge is served under a path, give its `url` in {file}."
        )
    return "/".join(inside)
