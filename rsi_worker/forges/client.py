"""What the clients do alike: above all, opening a pull request only once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import BaseModel, Field

from rsi_core.errors import Refused
from rsi_core.repositories.links import WEB_ADDRESS
from rsi_core.text import one_line, storable
from rsi_worker.forges.api import Api, Endpoint
from rsi_worker.forges.logins import Login
from rsi_worker.forges.protocol import Proposal, PullRequest
from rsi_worker.forges.sites import Site
from rsi_worker.process.environment import Shell
from rsi_worker.runtime.lease import Lease

Page = Annotated[str, Field(pattern=f"^{WEB_ADDRESS}$")]
_LONGEST_TITLE = 255
_CUT = "\n\n[The rest did not fit.]"
# GitLab runs a line such as `/merge` with the token's rights, and so do bots on other forges.
_COMMAND = re.compile(r"^/(?=[\w-]+(?:\s|$))", re.MULTILINE)


class Pull(BaseModel, ABC):
    """A pull request in a forge's answer."""

    body: str | None = None

    @property
    @abstractmethod
    def summary(self) -> PullRequest: ...

    @abstractmethod
    def is_from(self, branch: str) -> bool:
        """Whether it is from this branch of the repository itself. A fork can have a branch of any name."""


class Client(ABC):
    shape: ClassVar[type[Pull]]
    most_body_bytes: ClassVar[int]
    # The method and the fields of the request that closes one.
    closing: ClassVar[tuple[str, Mapping[str, str]]] = ("PATCH", {"state": "closed"})

    def __init__(self, site: Site, login: Login, shell: Shell, lease: Lease) -> None:
        self.site = site
        self.api = Api(site, self.endpoint(login), login, shell, lease)

    @abstractmethod
    def endpoint(self, login: Login) -> Endpoint: ...

    @abstractmethod
    def candidates(self, branch: str, since: datetime | None) -> Iterator[Pull]:
        """At least the pull requests from `branch` that were opened after `since`, in any state."""

    def fields(self, proposal: Proposal, title: str, body: str) -> Mapping[str, str]:
        return {"head": proposal.branch, "base": proposal.target, "title": title, "body": body}

    def find(self, branch: str, key: str, since: datetime | None = None) -> PullRequest | None:
        still_open = None
        for pull in self.candidates(branch, since):
            if pull.is_from(branch):
                if _mark(key) in (pull.body or ""):
                    return pull.summary
                if pull.summary.state == "open":
                    still_open = pull.summary
        return still_open

    def open(self, proposal: Proposal) -> PullRequest:
        if found := self.find(proposal.branch, proposal.key, proposal.since):
            return found
        title = one_line(storable(proposal.title), _LONGEST_TITLE)
        try:
            return self.api.call(
                self.shape, "POST", body=self.fields(proposal, title, self._body(proposal))
            ).summary
        except Refused:
            # The request of an attempt that died can arrive late, and a forge refuses a second one for a branch.
            if found := self.find(proposal.branch, proposal.key, proposal.since):
                return found
            raise

    def read(self, number: int) -> PullRequest:
        return self.api.call(self.shape, "GET", f"/{number}").summary

    def close(self, number: int) -> PullRequest:
        if (found := self.read(number)).state != "open":
            return found
        method, fields = self.closing
        try:
            return self.api.call(self.shape, method, f"/{number}", fields).summary
        except Refused:
            if (found := self.read(number)).state != "open":
                return found
            raise

    def _body(self, proposal: Proposal) -> str:
        """The mark comes first, where neither a cut nor an unclosed block of code can reach it."""
        text = _COMMAND.sub(r"\\/", storable(proposal.body).replace("\r", ""))
        data = f"{_mark(proposal.key)}\n\n{text}".encode()
        if len(data) <= self.most_body_bytes:
            return data.decode()
        # The ellipsis keeps the cut from turning `/merge/x` into a command.
        return data[: self.most_body_bytes - len(_CUT) - 3].decode(errors="ignore") + f"...{_CUT}"


def _mark(key: str) -> str:
    return f"<!-- rsi {key} -->"
