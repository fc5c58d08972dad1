"""What a step is asked to do, and what it answers."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from rsi_core.friction import Friction
from rsi_core.layout import HostName
from rsi_core.record import Record
from rsi_core.settings import Resolved
from rsi_core.views import Check, ProbeStatus, Review

StepKind = Literal[
    "snapshot", "probe", "propose", "compose", "select", "reflect", "review", "adopt", "track", "check"
]
QUEUES = ("probe", "edit", "adopt")
QUEUE_OF: dict[StepKind, str] = {
    "snapshot": "probe",
    "probe": "probe",
    "check": "probe",
    "propose": "edit",
    "compose": "edit",
    "select": "edit",
    "reflect": "edit",
    "review": "adopt",
    "adopt": "adopt",
    "track": "adopt",
}
# These follow a decision about a run, so they run after it has ended.
AFTERMATH: tuple[StepKind, ...] = ("review", "adopt", "track", "reflect")
# The label of the surface that the project has today.
BASE = "base"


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
    # The checkout that a review is for.
    checkout: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.label}" if self.label else self.kind


class Verdict(Record):
    """How the verifier ended. `exit_code` is None if it had to be killed."""

    command: str
    exit_code: int | None
    output: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class MissionUse(Record):
    size: int
    budget: int
    dropped: list[str]


class Errored(Record):
    """The step has no result, and is evidence for nothing."""

    type: Literal["errored"] = "errored"
    code: str
    message: str


class Pinned(Record):
    type: Literal["pinned"] = "pinned"
    resolved: Resolved
    host: HostName = "pi"
    solver: str
    editor: str
    commit: str | None
    # The branch of a remote that adoptions aim at.
    branch: str | None = None
    # In characters: what every request carries, and the whole surface.
    always_on: int = 0
    harness_size: int = 0


class Probed(Record):
    type: Literal["probed"] = "probed"
    status: ProbeStatus
    turns: int
    seconds: float
    tool_calls: int
    tool_errors: int
    rework: int
    friction: list[Friction] = []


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


Result = Errored | Pinned | Probed | Edited | Chosen | Reflected | Reviewed | Issued | Tracked | Checked
RESULT: TypeAdapter[Result] = TypeAdapter(Annotated[Result, Field(discriminator="type")])
