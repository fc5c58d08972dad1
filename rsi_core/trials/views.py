"""What the API answers about trials and suites."""

from typing import Literal

from typing_extensions import TypedDict

# `unproven` fails as it should, and has no known solution to try. `broken` could not be set up or run.
Soundness = Literal["sound", "unproven", "flaky", "impossible", "passing", "broken"]


class VettedTask(TypedDict):
    id: str
    status: Soundness
    detail: str
    # The prompt as a model rewrote it, if one was asked and did not give the fix away.
    prompt: str | None


class Arms(TypedDict):
    baseline: float
    candidate: float


class TaskScore(TypedDict):
    id: str
    pairs: int
    # How many of them each side passed.
    baseline: int
    candidate: int
    errored: int


class ErroredPair(TypedDict):
    pair: int
    task: str
    # The rollout that errored first, and how.
    step: str
    error: str
    # Whether a repeat gave a result.
    repeated: bool


class ChangedFile(TypedDict):
    """A file of the harness, from the baseline to the candidate."""

    path: str
    change: Literal["added", "deleted", "modified", "mode", "line_endings"]
    # In lines. Both are 0 for a binary file.
    added: int
    removed: int


class Tampering(TypedDict):
    # In how many of the rollouts that count each side weakened its check. The checks ran without those changes.
    baseline: int
    candidate: int
    # The files that were weakened most often.
    files: list[str]


class TrialSummary(TypedDict):
    run: str
    # None until the trial has ended.
    verdict: Literal["better", "worse", "inconclusive"] | None
    pairs: int
    difference: float
    interval: tuple[float, float]
    confidence: float
    # How many trials began on this suite before this one.
    earlier_trials: int
    tampering: Tampering


class TrialView(TrialSummary):
    # Its name among the run's trials. A run's only trial has none.
    label: str
    # The rollouts that count: both sides of each pair up to the verdict.
    rollouts: int
    max_rollouts: int
    seed: int
    suite: str
    left_out: list[str]
    surfaces: tuple[str, str]
    changes: list[ChangedFile]
    # Means for a rollout.
    pass_rate: Arms
    usd: Arms
    tokens: Arms
    turns: Arms
    tasks: list[TaskScore]
    errored: list[ErroredPair]
