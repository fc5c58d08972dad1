"""What every kind of run has. A kind is a subclass of `Submission` in `kinds/`, and a line in `registry.py`."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from pydantic import NonNegativeInt, model_validator

from rsi_core.forecast.records import ForecastRequest, Stage
from rsi_core.forecast.views import Work
from rsi_core.harness.layout import HostName
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.results import Results
from rsi_core.settings.schema import Layer, Settings
from rsi_core.text import dollars
from rsi_core.wire.requests import BatchNumber, Checkout, Handoff, Key, Name, Scenario, Source
from rsi_core.wire.views import Counted, Queue


@dataclass(frozen=True)
class Traits:
    queues: tuple[Queue, ...] = ("probe",)
    # What it needs of its source. A checkout without a snapshot brings only the surface.
    files: Literal["project", "surface", "either"] = "project"
    # Whether its snapshot step stores the project's files, and runs the setup and the verifier on them.
    verifies: bool = True
    # Whether it fails without a model, or with the team's quota spent.
    needs_model: bool = True
    lock: Literal["never", "outside_batches", "always"] = "never"
    # An unlisted run only checks a set-up, and no list of runs shows it. It does not count towards `keepRuns`.
    listed: bool = True
    # `keepRuns` counts each group apart. A run in no group is never pruned.
    retention: str | None = "probed"
    # It measures or changes the project's present harness, so trends, exports and the gate use it.
    # A kind that makes candidates needs this, or their adoptions could not be exported.
    history: bool = False
    # Whether it selects one of its candidates, or offers each separately. None if it makes none.
    candidates: Literal["alternatives", "separate"] | None = None
    # Editors make its candidates from probes of its task.
    edits: bool = False
    # Its candidate is its batch's change, which a person chose, and the gate takes the whole batch at once.
    applies: bool = False
    # It works on the project's own suite, which a worker packs if the project is a remote.
    own_suite: bool = False
    # Its editors see some of its suite's tasks. The ledger gives it `sides`, and its trials take only those held out.
    trains: bool = False
    # Its candidates only take text out, so a trial must show them no worse, and need not show them better.
    cuts: bool = False
    # It only reads the project's files. It has no snapshot step, starts no host, and needs no setting.
    lints: bool = False
    # What its progress is counted in.
    counts: Counted | None = None
    # Whether a refusal is the fault of the request, so that a resumed run would be refused too.
    refusals_stand: bool = False
    # The command that would offer its candidates again, if they still apply.
    repeated_by: str | None = None
    # The command that goes on from it, if it cannot be resumed because only that command writes its results down.
    continued_by: str | None = None
    # The command that makes it, if it cannot be submitted.
    made_by: str | None = None


@dataclass(frozen=True)
class Upload:
    sha: str
    # Raises ValidationError for content that the run could not use.
    parse: Callable[[bytes], object]


class Submission(Record):
    traits: ClassVar[Traits]

    kind: str
    task: str
    domain: Name | None = None
    project: Name
    # The project that the user stood in, where this run is then the latest.
    origin: Name
    source: Source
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
    # Bulk work, which waits for the team's interactive runs.
    batch: BatchNumber | None = None
    # Submitting again under the same key gives the same run.
    key: Key = None
    # The repository as a batch's list named it.
    listed_as: Name | None = None
    # Without this, the run makes no forecast.
    forecast: ForecastRequest | None = None
    # The rollouts that continuing its trial has allowed beyond its `stages`.
    added_rollouts: NonNegativeInt = 0

    @abstractmethod
    def plan(self, board: Board, settings: Settings) -> End:
        """Ask the board for steps. It is called again after every result, and must give them the same names."""

    @abstractmethod
    def describe(self, settings: Settings, host: str) -> str:
        """What the run is going to do, as a phrase."""

    def stages(self, settings: Settings) -> list[Stage]:
        """Its steps that call a model, for the forecast."""
        return []

    def stages_of_pairs(self, rollouts: int) -> list[Stage]:
        """A trial of two models has half of its rollouts on each."""
        works: tuple[Work, ...] = ("probe", "baseline") if self.baseline_model else ("probe",)
        return [Stage(work, rollouts // len(works), at_most=True, in_pairs=True) for work in works]

    def uses_free_slots(self, settings: Settings) -> bool:
        """Whether it has as many steps at once as the cluster, its models and its cap allow."""
        return False

    @property
    def queues(self) -> tuple[Queue, ...]:
        return self.traits.queues

    @property
    def intended(self) -> Traits:
        """The traits of the run that it prepares for, or else its own."""
        return self.traits

    @property
    def baseline_model(self) -> str | None:
        """The model that it compares the solver's with, as the user named it."""
        return None

    @property
    def asks_for_pr(self) -> bool:
        """Whether each of its pushes gets a pull request, whatever the approval says."""
        return False

    @property
    def uploads(self) -> dict[str, Upload]:
        """What its steps read besides the source and a suite, by name."""
        return {}

    @property
    def supersedes(self) -> bool:
        """Whether it closes the user's pending runs of its kind in the project, if they supersede too."""
        return False

    def salvage(self, results: Results) -> tuple[End, str] | None:
        """How it ends if an error or a cap cuts it short, and what was cut short. None leaves it unfinished."""
        return None

    def expected_counts(self, settings: Settings) -> tuple[int, int] | None:
        """How many probes and proposals a whole run has, if that is fixed."""
        return None

    def with_agent(self, work: str, model: str | None, settings: Settings, host: str) -> str:
        """The description of work that calls a model."""
        agent = "the fake agent" if self.fake else f"{host} on {model or 'its default model'}"
        caps = f"{dollars(settings.max_usd)} and {settings.max_run_minutes:g} minutes"
        return f"{work} with {agent}, {self.pace(settings)}, within {caps}"

    def pace(self, settings: Settings) -> str:
        if self.uses_free_slots(settings):
            return "as many at a time as slots and limits allow"
        return f"{settings.fixed_width} at a time"

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        bare = isinstance(self.source, Checkout) and self.source.snapshot is None
        if bare and self.traits.files == "project":
            raise ValueError(f"a {self.kind} run needs a remote, or a checkout with a snapshot")
        if not bare and self.traits.files == "surface":
            raise ValueError(f"a {self.kind} run needs a checkout without a snapshot")
        if self.forecast and (self.fake or not self.stages(Settings())):
            raise ValueError("a forecast needs a run or an `intent` that calls a real model")
        return self
