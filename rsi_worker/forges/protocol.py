"""What the adoption worker asks of a forge."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from rsi_core.errors import Unavailable

State = Literal["open", "merged", "closed"]


@dataclass(frozen=True)
class PullRequest:
    number: int
    # Its page, for people.
    url: str
    state: State


@dataclass(frozen=True)
class Proposal:
    branch: str
    target: str
    title: str
    # Markdown. It is cut at its end to the forge's limit.
    body: str
    # Unique to the change, such as an adoption's uid. It is hidden in the body, since a branch's name can be reused.
    key: str
    # A time before the branch was pushed. Gitea is then spared a search through all older pull requests.
    since: datetime | None = None


class RateLimited(Unavailable):
    """The forge takes no such request with this token before `until`. Nothing has failed."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message)
        self.until = until


class Forge(Protocol):
    """One repository on a forge.

    Each method raises `RateLimited`, `Unavailable` for a fault that another attempt may not meet, or another
    `RsiError` for one that it would. No message holds the token.
    """

    def find(self, branch: str, key: str, since: datetime | None = None) -> PullRequest | None:
        """The pull request from `branch` that was opened with `key`, in any state, or else any open one from it."""

    def open(self, proposal: Proposal) -> PullRequest:
        """Open a pull request, unless `find` has one. That one is returned, even if it has been closed since."""

    def read(self, number: int) -> PullRequest: ...

    def close(self, number: int) -> PullRequest:
        """One that is closed or merged already stays as it is."""
