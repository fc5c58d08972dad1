"""GitHub, with GitHub Enterprise Cloud and Server."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from rsi_worker.forges.api import Endpoint
from rsi_worker.forges.client import Client, Page, Pull
from rsi_worker.forges.logins import Login
from rsi_worker.forges.pace import Rules
from rsi_worker.forges.protocol import PullRequest

# GitHub's secondary limits. A second between writes also keeps below its 80 a minute.
RULES = Rules(one_at_a_time=True, seconds_between_writes=1, writes_an_hour=500)


class _Repository(BaseModel):
    id: int


class _Side(BaseModel):
    ref: str
    # None once a fork is deleted.
    repo: _Repository | None


class _Pull(Pull):
    number: int
    html_url: Page
    state: Literal["open", "closed"]
    merged_at: datetime | None
    head: _Side
    base: _Side

    @property
    def summary(self) -> PullRequest:
        return PullRequest(self.number, self.html_url, "merged" if self.merged_at else self.state)

    def is_from(self, branch: str) -> bool:
        return (self.head.ref, self.head.repo) == (branch, self.base.repo)


class GitHub(Client):
    shape = _Pull
    most_body_bytes = 65_536

    def endpoint(self, login: Login) -> Endpoint:
        url = self.site.url
        hosted = url == "https://github.com" or url.endswith(".ghe.com")
        headers = {"Authorization": f"Bearer {login.token}", "Accept": "application/vnd.github+json"}
        root = url.replace("://", "://api.") if hosted else f"{url}/api/v3"
        return Endpoint(root, f"/repos/{self.site.path}/pulls", headers, RULES)

    def candidates(self, branch: str, since: datetime | None) -> Iterator[Pull]:
        owner = self.site.path.partition("/")[0]
        return self.api.listed(_Pull, {"state": "all", "head": f"{owner}:{branch}", "per_page": "100"})
