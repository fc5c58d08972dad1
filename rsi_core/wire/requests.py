"""What the API is asked."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, model_validator

from rsi_core.errors import TooLarge, UsageError
from rsi_core.forecast.records import ForecastRequest
from rsi_core.harness.layout import HostName
from rsi_core.limits import MAX_EDITS_BYTES, MAX_ROLLOUTS, MAX_SUITE_TASKS, MAX_TASK_CHARS
from rsi_core.record import Record
from rsi_core.repositories.snapshot import check_relative
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Globs, Layer
from rsi_core.text import storable
from rsi_core.wire.views import Effect, FileHashes, Mode

RunKind = Literal[
    "loop", "probe", "reflect", "trial", "suite", "check", "tryout", "access", "forecast", "imported"
]
# Runs that only look at a set-up. No list of runs shows them.
ERRANDS: tuple[RunKind, ...] = ("check", "tryout", "access", "forecast")
# Runs that end in candidates, and so have editors.
PROPOSING: tuple[RunKind, ...] = ("loop", "reflect")
Scenario = Literal["valid", "invalid-first", "always-invalid"]
Sha = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Name = Annotated[str, Field(min_length=1, max_length=2048), AfterValidator(storable)]
# The name of a file on the local cluster that holds the environment of the user's shell.
Handoff = Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None
Key = Handoff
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


class Remote(Record):
    type: Literal["remote"] = "remote"
    url: Name
    ref: Name | None
    subdir: Literal[""] = ""
    # The user gave `--trust`. Otherwise it is a stranger's, unless the team's admin has listed it.
    trusted: bool = False


class Reflection(Record):
    # What the CLI found in recorded sessions.
    findings: Sha
    diagnose: bool = True
    # Edits that a person wrote, in an editor's format. They take the place of all other candidates.
    edits: Annotated[str, Field(max_length=MAX_EDITS_BYTES), AfterValidator(storable)] | None = None


class Trial(Record):
    """What is compared with the run's surface: a surface, another run's candidate, or else what the run selects."""

    max_rollouts: Annotated[int, Field(ge=2, le=MAX_ROLLOUTS)]
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    surface: Sha | None = None
    run: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    label: Name | None = None


class Vetting(Record):
    tasks: Annotated[int, Field(ge=1, le=MAX_SUITE_TASKS)]
    repeats: Annotated[int, Field(ge=1, le=20)]
    # Have a model write each sound task's prompt.
    rewrite: bool = False


class Tryout(Record):
    """A trial run of the `setup` and the verifier in the run's settings."""

    # The user agreed that they run even on a worker that has no sandbox.
    without_sandbox: bool = False
    # Paths from the project's folder. The tests in them are not the project's.
    submodules: list[Name] = []


class Submission(Record):
    kind: RunKind
    task: str
    domain: Name | None = None
    project: Name
    # The project that the user stood in, where this run is then the latest.
    origin: Name
    source: Annotated[Checkout | Remote, Field(discriminator="type")]
    # None leaves it to the folders that a remote has.
    host: HostName | None = None
    # Settings files, then variables and flags. A remote's own file goes between the two.
    layers: list[Layer] = []
    overrides: list[Layer] = []
    fake: Scenario | None = None
    handoff: Handoff = None
    # Wait in line if the project is locked.
    queue: bool = False
    # The submitter will adopt at once, so no run that waits in line may come between.
    adopting: bool = False
    # For a check: whether to make one small model call.
    call_model: bool = False
    # Bulk work, which waits for the team's interactive runs.
    batch: BatchNumber | None = None
    # Submitting again under the same key gives the same run.
    key: Key = None
    # The repository as a batch's list named it.
    listed_as: Name | None = None
    # For a look at access, or for a forecast alone: the kind of run that it prepares for.
    intent: RunKind | None = None
    # Without this, the run makes no forecast.
    forecast: ForecastRequest | None = None
    reflection: Reflection | None = None
    # The packed tasks, for a trial or for vetting.
    suite: Sha | None = None
    trial: Trial | None = None
    vetting: Vetting | None = None
    tryout: Tryout | None = None

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        kind, source, trial = self.kind, self.source, self.trial
        rivals = bool(trial and trial.surface) + bool(trial and trial.run)
        bare = kind in ("reflect", "trial", "suite", "imported")
        fits = (
            bool(self.reflection) == (kind == "reflect")
            and bool(self.vetting) == (kind == "suite")
            and bool(self.tryout) == (kind == "tryout")
            and bool(self.suite) == bool(trial or self.vetting)
            and rivals == (kind == "trial")
            and (not trial or kind in ("loop", "trial"))
            and (kind == "forecast" or bare == (isinstance(source, Checkout) and source.snapshot is None))
        )
        if not fits:
            raise ValueError(
                f"its source, reflection, suite, trial, vetting and tryout do not fit a {kind} run"
            )
        return self

    @model_validator(mode="after")
    def _forecasts_only_what_spends(self) -> Self:
        spends = (
            self.kind in ("loop", "probe", "trial")
            or (self.kind == "forecast" and self.intent in ("loop", "probe"))
            or (self.reflection and self.reflection.diagnose)
            or (self.vetting and self.vetting.rewrite)
        )
        if (self.forecast or self.kind == "forecast") and (self.fake or not (spends and self.forecast)):
            raise ValueError("a forecast needs `forecast`, and a run or an `intent` that calls a real model")
        return self

    @property
    def queues(self) -> list[str]:
        if self.kind == "reflect":
            return ["edit"]
        edits = self.kind == "loop" or (self.vetting and self.vetting.rewrite)
        return ["probe", "edit"] if edits else ["probe"]


class Resumption(Record):
    overrides: list[Layer] = []
    handoff: Handoff = None
    queue: bool = False
    # As in `ForecastRequest`, for a run that ended before it had its forecast.
    ask: bool = False


class ReviewRequest(Record):
    """Open the gate on a candidate, or on the inverse of an adoption."""

    label: Name | None = None
    revert: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    # Record the revert even if nothing of the adoption is left to take out.
    gone: bool = False
    checkout: Name | None = None
    current: Sha | None = None
    host_files: Sha | None = None
    # The checkout's settings ask for that now, whatever they said when the run began.
    require_better: bool = False
    handoff: Handoff = None


class Approval(Record):
    review: Name
    files: list[FileHashes]


class Withdrawal(Record):
    """Take back a run's undelivered approvals: all, or that of one candidate or of one adoption's revert."""

    label: Name | None = None
    revert: Annotated[int, Field(ge=1, lt=2**63)] | None = None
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

    adoption: Annotated[int, Field(ge=1, lt=2**63)]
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
