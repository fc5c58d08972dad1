"""What the API answers about trials and suites."""

from typing import Literal

from typing_extensions import TypedDict

from rsi_core.settings.requirement import Requirement
from rsi_core.trials.requirements import CostVerdict

# `unproven` fails as it should, and has no known solution to try. `broken` could not be set up or run.
Soundness = Literal["sound", "unproven", "flaky", "impossible", "passing", "broken"]


class VettedTask(TypedDict):
    id: str
    status: Soundness
    detail: str
    # The prompt as a model rewrote it, if one was asked and did not give the fix away. Or a sound fault's.
    prompt: str | None


class SkippedTests(TypedDict):
    """Tests that fail without any fault, and the check that leaves them out."""

    tests: list[str]
    check: str


class Coverage(TypedDict):
    """The kind of work that some tasks cover."""

    sentence: str
    tasks: int
    # The rest have no known solution.
    planted: int
    commits: int
    # Of the commits, going by the words of their subjects.
    fixes: int
    features: int
    # How many solutions change code in each. The commonest comes first.
    languages: dict[str, int]
    folders: dict[str, int]
    # The lines of code that a solution adds and removes. None if no solution is known.
    median_lines: int | None
    most_lines: int | None


class SplitView(TypedDict):
    seed: int
    # The tasks' ids. A task that no search has met is in neither list.
    training: list[str]
    held_out: list[str]
    # How many trials and scores have had any of the held-out tasks so far, on this cluster.
    uses: int


class Arms(TypedDict):
    baseline: float
    candidate: float


class SideModel(TypedDict):
    model: str
    thinking: str | None


class Models(TypedDict):
    baseline: SideModel
    candidate: SideModel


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


class Tried(TypedDict):
    run: str
    # None stands for the candidate that the run selected.
    label: str | None
    # The parts that it keeps of those that the candidate cuts, each as PATH:LINE.
    keep: list[str]


class TrialSummary(TypedDict):
    run: str
    # None until the trial has ended.
    verdict: Literal["better", "worse", "inconclusive"] | None
    pairs: int
    difference: float
    interval: tuple[float, float]
    confidence: float
    # Whether the trial has ended, and has ruled out a loss of `margin`, which is a share like `difference`.
    no_worse: bool
    margin: float
    # None until the trial has ended.
    cost_verdict: CostVerdict | None
    # The candidate's cost over the baseline's. None if the baseline has no measured cost.
    cost_ratio: float | None
    # None while the pairs set the ratio no upper bound.
    cost_interval: tuple[float, float] | None
    cost_unit: Literal["usd", "tokens"]
    require: Requirement | None
    # For each requirement that is not met, about how many more rollouts would meet it. None: too many.
    more_rollouts: dict[Requirement, int | None]
    # How many trials began on this suite before this one.
    earlier_trials: int
    # None if no search has met its suite's tasks.
    split: SplitView | None
    # Of the tasks that take part. None for a trial of release 0.1.0.
    covers: Coverage | None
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
    # How many more tasks it leaves out because a search has trained on them.
    trained_on: int
    surfaces: tuple[str, str]
    changes: list[ChangedFile]
    # None unless it compares two models.
    models: Models | None
    # Means for a rollout.
    pass_rate: Arms
    usd: Arms
    tokens: Arms
    turns: Arms
    tasks: list[TaskScore]
    errored: list[ErroredPair]
    # Whether it ended before its size because its remaining rollouts could not have settled it.
    out_of_reach: bool
    # Another run's candidate that it tries, if it tries one.
    tried: Tried | None
    # The command that continues it, if it is undecided and more rollouts like these would settle it.
    next: str | None


class ScoredTask(TypedDict):
    id: str
    # Its rollouts that have a result, and how many of those passed, and weakened the check.
    rollouts: int
    passed: int
    tampered: int
    # The tries that gave no result.
    errored: int
    # Billed, as the mean for a rollout. None without one.
    usd: float | None
    tokens: float | None


class ScoreView(TypedDict):
    # Means over the tasks. All four are None until the run has finished.
    pass_rate: float | None
    interval: tuple[float, float] | None
    usd_per_task: float | None
    tokens_per_task: float | None
    confidence: float
    model: str
    thinking: str | None
    # Hashes, which are the same in every run of the same harness, and of the same tasks.
    harness: str
    suite: str
    repeats: int
    covers: Coverage | None
    split: SplitView | None
    tasks: list[ScoredTask]
