"""Gitea, and Forgejo, which has the same routes."""

import base64
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from rsi_core.limits import MIB
from rsi_worker.forges.api import Endpoint
from rsi_worker.forges.client import Client, Page, Pull
from rsi_worker.forges.logins import Login
from rsi_worker.forges.pace import Rules
from rsi_worker.forges.protocol import PullRequest

_CLOCKS_DIFFER = timedelta(days=1)


class _Side(BaseModel):
    # The branch. `ref` stops naming it once it is deleted.
    label: str
    repo_id: int


class _Pull(Pull):
    number: int
    html_url: Page
    state: Literal["open", "closed"]
    merged: bool
    created_at: AwareDatetime
    head: _Side
    base: _Side

    @property
    def summary(self) -> PullRequest:
        return PullRequest(self.number, self.html_url, "merged" if self.merged else self.state)

    def is_from(self, branch: str) -> bool:
        return (self.head.label, self.head.repo_id) == (branch, self.base.repo_id)


class Gitea(Client):
    shape = _Pull
    most_body_bytes = MIB

    def endpoint(self, login: Login) -> Endpoint:
        # With a user's name, Gitea takes a password as well as a token.
        basic = base64.b64encode(f"{login.user}:{login.token}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}" if login.user else f"token {login.token}"}
        return Endpoint(f"{self.site.url}/api/v1", f"/repos/{self.site.path}/pulls", headers, Rules())

    def candidates(self, branch: str, since: datetime | None) -> Iterator[Pull]:
        """Gitea cannot list by branch. It lists the newest first, so the rest of a long history is not read."""
        pulls = self.api.listed(_Pull, {"state": "all", "limit": "50"})
        return takewhile(lambda pull: since is None or pull.created_at >= since - _CLOCKS_DIFFER, pulls)
