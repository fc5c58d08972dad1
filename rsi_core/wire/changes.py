"""What has changed between two batches."""

from typing import Literal

from typing_extensions import TypedDict

Subject = Literal["pass rate", "friction", "finding", "result"]


class Change(TypedDict):
    subject: Subject
    # None if it is about the repositories as a whole.
    repo: str | None
    # The error, the finding or the result. Empty for a pass rate.
    what: str
    # For a pass rate and for friction: in how many probes or rollouts, and of how many.
    before: tuple[int, int] | None
    after: tuple[int, int] | None
    # Whether it makes the batch worse than the earlier one.
    regression: bool


class Uncompared(TypedDict):
    repo: str
    reason: str


class Changes(TypedDict):
    batch: str
    since: str
    # How many repositories have evidence in both batches.
    compared: int
    is_worse: bool
    new: list[Change]
    worse: list[Change]
    fixed: list[Change]
    # Differences that chance can explain.
    unclear: list[Change]
    uncompared: list[Uncompared]
