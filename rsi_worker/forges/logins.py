"""Finding the token of a forge. Each source is one that says which host its token is for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rsi_core.errors import SettingsError
from rsi_core.repositories import projects
from rsi_worker import team_secrets
from rsi_worker.forges import own_tools
from rsi_worker.forges.sites import Site
from rsi_worker.runtime.job import Job


@dataclass(frozen=True)
class Login:
    token: str = field(repr=False)
    # Where it was found, for messages.
    source: str
    # A git credential has one. Its `token` may then be a password.
    user: str = field(default="", repr=False)


def find(job: Job, site: Site) -> Login | None:
    if (login := next((each for each in _sources(job, site) if each.token), None)) is None:
        return None
    job.secrets.append(login.token)
    if not re.fullmatch("[ -~]+", login.token):
        raise SettingsError(f"The token from {login.source} has a character that no token has.")
    return login


def _sources(job: Job, site: Site) -> Iterator[Login]:
    yield Login(site.token or "", site.file)
    host = _host(site.url)
    if not job.config.local:
        if (secret := team_secrets.for_git(job, host)) and not team_secrets.is_key(secret):
            user, _, token = secret.partition(":") if ":" in secret else ("", "", secret)
            yield Login(token, team_secrets.place(job, "git", host), user)
        return
    # A variable or gh names a host without a scheme, and means HTTPS.
    if site.url.startswith("https:"):
        yield from _of_the_shell(job, site, host)
    user, password = own_tools.git_credential(job, f"{site.url}/{site.path}.git")
    yield Login(password, "git's credential helper", user)


def _of_the_shell(job: Job, site: Site, host: str) -> Iterator[Login]:
    variables = job.shell.variables
    if site.kind == "github":
        # In the Actions of GitHub Enterprise and of Gitea, these variables hold the token of that server.
        if host == _host(variables.get("GITHUB_SERVER_URL") or "github.com") == "github.com":
            yield from (Login(variables.get(name, "").strip(), name) for name in ("GH_TOKEN", "GITHUB_TOKEN"))
        yield Login(own_tools.gh_token(job, host), "`gh auth token`")
    elif site.kind == "gitlab" and host == _host(variables.get("GITLAB_HOST", "")):
        yield Login(variables.get("GITLAB_TOKEN", "").strip(), "GITLAB_TOKEN")


def _host(url: str) -> str:
    address = projects.split(url if "://" in url else f"https://{url}")
    return address.host if address else ""
