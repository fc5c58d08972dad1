"""Clients for the pull requests of GitHub, GitLab and Gitea."""

from rsi_core.repositories import addresses, projects
from rsi_core.repositories.public_forges import Kind
from rsi_worker import team_secrets
from rsi_worker.forges import logins, sites
from rsi_worker.forges.client import Client
from rsi_worker.forges.gitea import Gitea
from rsi_worker.forges.github import GitHub
from rsi_worker.forges.gitlab import GitLab
from rsi_worker.forges.protocol import Forge
from rsi_worker.runtime.job import Job

_CLIENTS: dict[Kind, type[Client]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


def client_for(job: Job, url: str) -> Forge | None:
    """None if the remote is on no known forge, or there is no token for it. `how_to_set_up` then has the fix."""
    if not job.config.local:
        addresses.allowed(url, job.claim.team.git_hosts)
    if (site := sites.locate(job, url)) is None or (login := logins.find(job, site)) is None:
        return None
    return _CLIENTS[site.kind](site, login, job.shell, job.lease)


def how_to_set_up(job: Job, url: str) -> str:
    if (remote := projects.split(url)) is None:
        return f"{url} is a folder, which has no pull requests."
    file = team_secrets.place(job, "forge", remote.host)
    if (site := sites.locate(job, url)) is None:
        return (
            f"The worker does not know which forge {remote.host} is. If it is GitHub, GitLab or Gitea, "
            f'write lines such as `kind = "gitlab"` and `token = "..."` in the file {file}.'
        )
    other = ", or run `gh auth login`" if job.config.local and site.kind == "github" else ""
    return f'The worker has no token for {site.url}. Write `token = "..."` in the file {file}{other}.'
