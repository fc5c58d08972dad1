"""GitLab, whose pull requests are called merge requests."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from pydantic import Field

from rsi_core.limits import MIB
from rsi_worker.forges.api import Endpoint
from rsi_worker.forges.client import Client, Page, Pull
from rsi_worker.forges.logins import Login
from rsi_worker.forges.pace import Rules
from rsi_worker.forges.protocol import Proposal, PullRequest, State

# One is `locked` while it is being merged, and is opened again if that fails.
_STATES: dict[str, State] = {"opened": "open", "locked": "open", "merged": "merged", "closed": "closed"}


class _Pull(Pull):
    # Its number within the project.
    iid: int
    web_url: Page
    state: Literal["opened", "locked", "merged", "closed"]
    body: str | None = Field(default=None, alias="description")
    source_branch: str
    source_project_id: int | None
    target_project_id: int

    @property
    def summary(self) -> PullRequest:
        return PullRequest(self.iid, self.web_url, _STATES[self.state])

    def is_from(self, branch: str) -> bool:
        return (self.source_branch, self.source_project_id) == (branch, self.target_project_id)


class GitLab(Client):
    shape = _Pull
    most_body_bytes = MIB
    closing = ("PUT", {"state_event": "close"})

    def endpoint(self, login: Login) -> Endpoint:
        path = f"/projects/{quote(self.site.path, safe='')}/merge_requests"
        return Endpoint(f"{self.site.url}/api/v4", path, {"Authorization": f"Bearer {login.token}"}, Rules())

    def candidates(self, branch: str, since: datetime | None) -> Iterator[Pull]:
        query = {"state": "all", "scope": "all", "source_branch": branch, "per_page": "100"}
        return self.api.listed(_Pull, query)

    def fields(self, proposal: Proposal, title: str, body: str) -> Mapping[str, str]:
        branches = {"source_branch": proposal.branch, "target_branch": proposal.target}
        return branches | {"title": title, "description": body}
