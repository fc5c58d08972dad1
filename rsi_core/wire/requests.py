"""What the API is asked."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from rsi_core.errors import TooLarge, UsageError
from rsi_core.limits import MAX_KEPT_PARTS, MAX_ROLLOUTS, MAX_TASK_CHARS
from rsi_core.record import Record
from rsi_core.repositories.snapshot import check_relative
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.schema import Globs, Layer
from rsi_core.text import storable
from rsi_core.trials.requirements import MARGIN, MAX_MARGIN, MIN_MARGIN
from rsi_core.wire.views import Effect, FileHashes, Mode

Scenario = Literal["valid", "invalid-first", "always-invalid"]
Sha = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Name = Annotated[str, Field(min_length=1, max_length=2048), AfterValidator(storable)]
# The name of a file on the local cluster that holds the environment of the user's shell.
Handoff = Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None
Key = Handoff
# Of a run or an adoption.
Number = Annotated[int, Field(ge=1, lt=2**63)]
Subdir = Annotated[str, AfterValidator(lambda path: path and check_relative(path))]
# Users see `b3`, which no run's number can be taken for.
BatchNumber = Annotated[
    int,
    Field(ge=0, lt=2**31),
    BeforeValidator(lambda name: name.removeprefix("b") if isinstance(name, str) else name),
]


def clean_task(task: str) -> str:
    if not task.strip():
        raise UsageError('The task is empty. Say what the agent should do: rsi start "fix the failing test"')
    if len(task) > MAX_TASK_CHARS:
        raise TooLarge(
            f"The task has {len(task):,} characters, and the limit is {MAX_TASK_CHARS:,}. "
            "Put the long part in a file of the project, and name that file in the task."
        )
    return storable(task.strip())


class HiddenChecks(Record):
    """The `check_files` of one task of a suite."""

    # What the patterns are relative to, from the repository's root.
    folder: Subdir
    patterns: Globs


class Checkout(Record):
    """A folder on the user's machine, whose files were uploaded."""

    type: Literal["checkout"] = "checkout"
    # The project's folder within the repository.
    subdir: Subdir
    # None for a run that needs no files but the surface, or whose suite brings its own.
    snapshot: Sha | None
    surface: Sha
    commit: Name | None
    warnings: list[Name]
    # The machine and the folder, to which the dashboard addresses an adoption.
    location: Name | None = None
    # The checks of the suites that the snapshot leaves out. Editors do not get those files.
    hidden_checks: list[HiddenChecks] = []
    choice: ModelChoice = ModelChoice()
    # The archive of the files outside the surface that decide what the host loads.
    host_files: Sha | None = None
    # For each other host that the settings name, the archive of its surface and its host files.
    other_hosts: dict[Name, Sha] = {}


class Remote(Record):
    type: Literal["remote"] = "remote"
    url: Name
    ref: Name | None
    subdir: Literal[""] = ""
    # The user gave `--trust`. Otherwise it is a stranger's, unless the team's admin has listed it.
    trusted: bool = False


Source = Annotated[Checkout | Remote, Field(discriminator="type")]


class Place(Record):
    """A line of a harness file, which names the part that has it."""

    path: Name
    line: Number

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


# The parts that stay, of those that a candidate cuts.
Keep = Annotated[list[Place], Field(max_length=MAX_KEPT_PARTS)]


class Trial(Record):
    """What is compared with the run's surface: a surface, a ref's, another run's candidate, or the run's own."""

    max_rollouts: Annotated[int, Field(ge=2, le=MAX_ROLLOUTS)]
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    surface: Sha | None = None
    # For a remote: the branch, tag or commit whose harness is the candidate.
    ref: Name | None = None
    run: Number | None = None
    label: Name | None = None
    keep: Keep = []
    # What it goes on until it has shown. Without one, it ends at a verdict on passes.
    require: Requirement | None = None
    margin: Annotated[float, Field(ge=MIN_MARGIN, le=MAX_MARGIN)] = MARGIN
    # Whether it goes on after that, while a verdict on cost is within reach.
    awaits_cost: bool = False

    @property
    def rollouts(self) -> int:
        """The most that fit into whole pairs."""
        return self.max_rollouts // 2 * 2

    @property
    def is_of_a_surface(self) -> bool:
        """Whether the candidate is a whole harness, and not a change that a run has made."""
        return bool(self.surface or self.ref)

    def aimed(self, default: Requirement | None) -> "Trial":
        return self.model_copy(update={"require": self.require or default})


class Continuation(Record):
    """More rollouts for a trial that has ended without its answer."""

    # In all, with those that it has had. None leaves it to the trial's own estimate.
    max_rollouts: Annotated[int, Field(ge=2, le=MAX_ROLLOUTS)] | None = None
    require: Requirement | None = None


class Resumption(Record):
    overrides: list[Layer] = []
    handoff: Handoff = None
    queue: bool = False
    # As in `ForecastRequest`, for a run that ended before it had its forecast.
    ask: bool = False
    trial: Continuation | None = None


class ReviewRequest(Record):
    """Open the gate on a candidate, or on the inverse of an adoption."""

    label: Name | None = None
    keep: Keep = []
    revert: Number | None = None
    # Record the revert even if nothing of the adoption is left to take out.
    gone: bool = False
    checkout: Name | None = None
    current: Sha | None = None
    host_files: Sha | None = None
    # As in `Checkout`.
    other_hosts: dict[Name, Sha] = {}
    # The checkout's settings ask for that now, whatever they said when the run began.
    require_better: bool = False
    require_trial: Requirement | None = None
    handoff: Handoff = None


class Approval(Record):
    review: Name
    files: list[FileHashes]
    # Open a pull request for the branch that is pushed. A checkout has none.
    pr: bool = False


class Withdrawal(Record):
    """Take back a run's undelivered approvals: all, or that of one candidate or of one adoption's revert."""

    label: Name | None = None
    revert: Number | None = None
    # The checkout holds no part of it, although a command had begun to write it.
    restored: bool = False


class Found(Record):
    """How a checkout was just before a delivery, in the respects that a diff does not show."""

    # The folders above the files that it creates. An empty one may hold other empty folders.
    folders: dict[Name, Literal["missing", "empty", "filled"]] = {}
    # The permissions of the files that it deletes, and of the folders above those.
    modes: dict[Name, Annotated[int, Field(ge=0, le=0o7777)]] = {}


class DeliveryReport(Record):
    event: Literal["delivered", "abandoned"]
    handoff: Handoff = None


class ModeChange(Record):
    project: Name
    mode: Mode


class Judgement(Record):
    """What one later session says about one adoption."""

    adoption: Number
    session: Name
    started: AwareDatetime
    effect: Effect


class Judgements(Record):
    project: Name
    judgements: Annotated[list[Judgement], Field(max_length=10_000)]


class Tracking(Record):
    project: Name
    # Whether to look for merges too, and not only for pushes whose arrival is in doubt.
    merges: bool = True
    handoff: Handoff = None


class PullRequestWish(Record):
    handoff: Handoff = None


class Import(Record):
    """Load an uploaded history into the project of a checkout."""

    project: Name
    subdir: Subdir = ""
    history: Sha
    # The checkout's settings, which bound what a revert may write.
    layers: list[Layer] = []


class NewLink(Record):
    """A link that signs a browser in."""

    # Whether it will be opened over TLS.
    secure: bool = False
    handoff: Handoff = None
