"""What a step is asked to do, and what it answers."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from rsi_core.evidence.friction import Friction
from rsi_core.evidence.sessions.records import Aim
from rsi_core.forecast.records import Rate
from rsi_core.forecast.views import Work
from rsi_core.harness.layout import Component, HostName
from rsi_core.judging.output import ran_none
from rsi_core.missions.replies import Lesson
from rsi_core.record import Record
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.schema import Resolved
from rsi_core.text import plain
from rsi_core.trials.views import ChangedFile, Soundness
from rsi_core.wire.requests import HiddenChecks
from rsi_core.wire.views import Check, ProbeStatus, Review, TryoutView

StepKind = Literal[
    "forecast", "snapshot", "probe", "propose", "compose", "select", "reflect",
    "suggest", "diagnose",
    "vet", "rewrite", "arrange", "rollout",
    "review", "load", "adopt", "track",
    "check", "tryout",
]  # fmt: skip
QUEUES = ("probe", "edit", "adopt")
QUEUE_OF: dict[StepKind, str] = {
    # A run that needs only the edit queue has its forecast made there.
    "forecast": "probe",
    "snapshot": "probe",
    "probe": "probe",
    "check": "probe",
    "tryout": "probe",
    "vet": "probe",
    "arrange": "probe",
    "rollout": "probe",
    "load": "probe",
    "suggest": "edit",
    "diagnose": "edit",
    "rewrite": "edit",
    "propose": "edit",
    "compose": "edit",
    "select": "edit",
    "reflect": "edit",
    "review": "adopt",
    "adopt": "adopt",
    "track": "adopt",
}
# These follow a decision about a run, so they run after it has ended.
AFTERMATH: tuple[StepKind, ...] = ("review", "load", "adopt", "track", "reflect")
# These start no agent, so a worker needs no host for them.
HOSTLESS: tuple[StepKind, ...] = ("suggest", "vet", "arrange", "review", "adopt", "track", "tryout")
# The label of the surface that the project has today.
BASE = "base"
# The label of the surface that a trial compares with it.
RIVAL = "candidate"


class Step(Record):
    kind: StepKind
    label: str = ""
    # The label of the surface that the step probes or starts from.
    surface: str = BASE
    # The labels of the probes, and of the proposals, that the step is shown.
    probes: list[str] = []
    proposals: list[str] = []
    # The number of the adoption that the step reverts or reflects on.
    adoption: int | None = None
    # Whether a revert may find nothing left to change.
    gone: bool = False
    # The checkout that a review is for.
    checkout: str | None = None
    require_better: bool = False
    # A position in the run's suite.
    task: int | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.label}" if self.label else self.kind


class Verdict(Record):
    """How the verifier ended. `exit_code` is None if it had to be killed."""

    command: str
    exit_code: int | None
    output: str

    @property
    def ran_no_test(self) -> bool:
        return self.exit_code == 0 and ran_none(self.command, plain(self.output))

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.ran_no_test


class MissionUse(Record):
    size: int
    budget: int
    dropped: list[str]


class Errored(Record):
    """The step has no result, and is evidence for nothing."""

    type: Literal["errored"] = "errored"
    code: str
    message: str


class Rated(Record):
    """What a run's forecast is computed from."""

    type: Literal["rated"] = "rated"
    rates: dict[Work, Rate]
    # How many of the team's agents the cluster can run at once.
    slots: int


class Pinned(Record):
    type: Literal["pinned"] = "pinned"
    resolved: Resolved
    host: HostName
    solver: str
    editor: str
    # The host's level of thinking for each of those models, and the project's settings that led to them.
    thinking: dict[str, str] = {}
    choice: ModelChoice = ModelChoice()
    commit: str | None
    # The branch of a remote that adoptions aim at.
    branch: str | None = None
    # In characters: what every request carries, and the whole surface.
    always_on: int = 0
    harness_size: int = 0
    # For a remote: the checks of the suites that the snapshot leaves out.
    hidden_checks: list[HiddenChecks] = []
    # Whether the remote is a stranger's.
    stranger: bool = False
    # On the untouched files. None if no verifier was run.
    verifier_passed: bool | None = None


class Probed(Record):
    type: Literal["probed"] = "probed"
    status: ProbeStatus
    turns: int
    seconds: float
    tool_calls: int
    tool_errors: int
    rework: int
    changed_files: int | None = None
    friction: list[Friction] = []
    # The files of the check that the agent weakened. The check ran without those changes.
    tampered: list[str] = []


class Edited(Record):
    type: Literal["edited"] = "edited"
    # Whether the surface that came out differs from the run's base.
    differs: bool
    notes: str
    retried: bool
    # Why the step kept its base, if no valid reply came.
    fallback: str | None
    mission: MissionUse
    # Hashes of the words that it added, by which proposals are compared.
    words: list[int]
    # What the change names and the project lacks, each as a phrase such as "the path `docs/a.md`".
    missing: list[str] = []


class Chosen(Record):
    type: Literal["chosen"] = "chosen"
    # None if the judge gave no valid answer.
    label: str | None
    seed: int
    ids: dict[str, str]
    retried: bool
    mission: MissionUse


class Reflected(Record):
    type: Literal["reflected"] = "reflected"
    cue: str
    text: str
    evidence: str
    confidence: float
    retried: bool
    mission: MissionUse


class Suggestion(Record):
    label: str
    title: str
    component: Component
    notes: str
    aim: Aim | None = None
    lesson: Lesson | None = None
    # Why auto mode leaves it to a person.
    held: str | None = None


class Suggested(Record):
    type: Literal["suggested"] = "suggested"
    suggestions: list[Suggestion]
    sessions: int
    tool_results: int
    tool_errors: int
    always_on: int
    # Whether any friction is left that no adoption has aimed at.
    open_friction: bool


class Diagnosed(Record):
    type: Literal["diagnosed"] = "diagnosed"
    suggestions: list[Suggestion]
    lessons: list[Lesson]
    retried: bool
    # Why it has no suggestion, if no valid reply came.
    fallback: str | None
    mission: MissionUse


class Vetted(Record):
    type: Literal["vetted"] = "vetted"
    status: Soundness
    detail: str


class Rewritten(Record):
    type: Literal["rewritten"] = "rewritten"
    prompt: str | None


class Arranged(Record):
    type: Literal["arranged"] = "arranged"
    seed: int
    suite: str
    # The ids of the tasks that take part, by their positions in the suite.
    tasks: dict[int, str]
    left_out: list[str]
    surfaces: tuple[str, str]
    changes: list[ChangedFile] = []


class Loaded(Record):
    type: Literal["loaded"] = "loaded"
    surface: str
    # How many new rules and skill descriptions were seen to reach the model.
    reached: int
    # The archive of host files that it ran with.
    host_files: str | None = None
    # Why the project's extensions were not loaded, if it has any.
    without_extensions: str | None = None


class Reviewed(Record):
    type: Literal["reviewed"] = "reviewed"
    review: Review


class Issued(Record):
    type: Literal["issued"] = "issued"
    adoption: int


class Tracked(Record):
    type: Literal["tracked"] = "tracked"
    live: bool


class Checked(Record):
    type: Literal["checked"] = "checked"
    checks: list[Check]


class TriedOut(Record):
    type: Literal["tried_out"] = "tried_out"
    view: TryoutView


Result = (
    Errored | Rated | Pinned | Probed | Edited | Chosen | Reflected
    | Suggested | Diagnosed
    | Vetted | Rewritten | Arranged
    | Reviewed | Loaded | Issued | Tracked
    | Checked | TriedOut
)  # fmt: skip
RESULT: TypeAdapter[Result] = TypeAdapter(Annotated[Result, Field(discriminator="type")])
