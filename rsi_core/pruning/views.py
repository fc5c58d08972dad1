"""What the API answers about a pruning."""

from typing import Literal

from typing_extensions import TypedDict

# `kept` was measured and stays. `protected` stays whatever a suite shows. `not_tested` stays because this suite could
# not have noticed its absence.
Decision = Literal["cut", "kept", "protected", "not_tested"]


class PartView(TypedDict):
    kind: str
    path: str
    line: int
    title: str
    # Estimates of what it adds to every request, and of what it adds only once the agent needs it.
    tokens: int
    tokens_on_demand: int
    # What it adds to the pass rate, as a share. None if that was not measured.
    effect: float | None
    interval: tuple[float, float] | None
    # None until the screening has ended.
    decision: Decision | None
    reason: str


class PruningView(TypedDict):
    parts: list[PartView]
    # The rollouts of the screening that have a result, how many of them passed, and how many it may have.
    rollouts: int
    passed: int
    max_rollouts: int
    # The same for those that had the whole harness.
    whole_rollouts: int
    whole_passed: int
    # Whether the whole harness passed so seldom that the suite can show nothing.
    blind: bool
