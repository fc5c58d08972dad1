"""A batch: one task on many repositories. What the API is asked about it, and what it answers."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from rsi_core.evolution.request import Evolution
from rsi_core.harness.finding import FindingView
from rsi_core.harness.layout import HostName
from rsi_core.limits import MAX_BATCH_ROWS, MAX_EDITS_BYTES, MAX_GATE_RUNS
from rsi_core.record import Record
from rsi_core.runs.kinds.score import Scoring
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.schema import Cap, Layer
from rsi_core.wire.requests import (
    Approval,
    Handoff,
    Key,
    Name,
    Number,
    ReviewRequest,
    Scenario,
    Sha,
    Source,
    Trial,
)
from rsi_core.wire.views import AdoptionView, Detection, LeftOut, Spent


class Member(Record):
    # The repository as the list names it.
    repo: Name
    project: Name
    source: Source
    host: HostName | None = None
    task: str | None = None
    domain: Name | None = None
    # A folder's own settings, and then those of its row.
    layers: list[Layer] = []
    overrides: list[Layer] = []
    # The packed tasks, in a batch of searches, scores or trials.
    suite: Sha | None = None
    # In a batch of trials. It names a run of the same project, whose candidate is tried.
    trial: Trial | None = None
    # What the command line has found in a folder, in a batch of lints.
    findings: Sha | None = None


class NewBatch(Record):
    # One of `BULK_KINDS`.
    kind: str = "probe"
    # Workers only fetch each repository, read its settings and look up its models.
    dry_run: bool = False
    task: str = ""
    max_usd: Cap | None = None
    layers: list[Layer] = []
    overrides: list[Layer] = []
    fake: Scenario | None = None
    handoff: Handoff = None
    key: Key = None
    # For each search.
    evolution: Evolution = Evolution()
    # For each run of a suite.
    scoring: Scoring = Scoring()
    # For the kind `apply`: the text of an edits file, or else an adoption; and whether pushes get pull requests.
    edits: Annotated[str, Field(max_length=MAX_EDITS_BYTES)] | None = None
    adoption: Number | None = None
    pr: bool = False
    members: Annotated[list[Member], Field(max_length=MAX_BATCH_ROWS)] = []
    left_out: Annotated[list[LeftOut], Field(max_length=MAX_BATCH_ROWS)] = []


class Retry(Record):
    # Raising the cap also resumes the runs that it had ended.
    max_usd: Cap | None = None
    stopped: bool = False
    handoff: Handoff = None


class ReviewRequests(Record):
    # By the run's number.
    reviews: Annotated[dict[Number, ReviewRequest], Field(max_length=MAX_GATE_RUNS)] = {}


class Approvals(Record):
    approvals: Annotated[dict[Number, Approval], Field(max_length=MAX_GATE_RUNS)] = {}


class GateSteps(TypedDict):
    # By the run's number: the name of the step that it has got, or why it has got none.
    steps: dict[str, str]
    refused: dict[str, str]


class BatchView(Spent):
    batch: str
    kind: str
    task: str
    user: str
    fake: bool
    state: Literal["running", "done"]
    # As `state`, except for a batch that has ended with runs that someone stopped.
    status: Literal["running", "stopped", "done"]
    # Skipped repositories are in no other count.
    skipped: int
    # By state: those of its adoptions, and those of their reverts.
    pull_requests: dict[str, int]
    revert_pull_requests: dict[str, int]
    total: int
    # By the runs' outcomes, among which `failed` is a run that could not be carried out.
    counts: dict[str, int]
    # The same repositories in the words that people are shown, among which `failed` is the verifier's.
    results: dict[str, int]
    # The finished runs whose reference probes all passed, and those of which one failed.
    passed: int
    failed: int
    # The runs that could not be carried out.
    errored: int
    # The runs whose review, load check or delivery has not ended.
    at_gate: int
    reserved_usd: float
    max_usd: float | None
    # What the whole batch will cost if its other runs cost as much as those that have finished.
    forecast_usd: float | None
    seconds_left: float | None
    waiting: str | None
    next: str


class NeededTrial(TypedDict):
    # The hashes of the harness before and after the change. One trial of these counts for the whole project.
    surfaces: tuple[str, str]
    require: Requirement
    max_rollouts: int
    # Whether the run trusts its remote, as its trial then must.
    trust: bool
    # What its row in the list gave as `setup`.
    setup: str | None


class RepositoryView(TypedDict):
    repo: str
    ref: str | None
    run: str | None
    project: str | None
    # The machine and the folder, unless it is a remote.
    checkout: str | None
    # Whether its run awaits a decision, and whether a worker has yet to end its review, load check or delivery.
    pending: bool
    at_gate: bool
    # In a batch of `rsi bulk apply`: the trial that the gate requires, unless an earlier one has to go on instead.
    needs_trial: NeededTrial | None
    # Its newest adoption, and the newest revert of that.
    adoption: AdoptionView | None
    revert: AdoptionView | None
    # None until a worker has chosen it.
    host: str | None
    model: str | None
    outcome: str
    # How the reference probes did, or what a search or a trial has proved, else the outcome.
    result: str
    usd: float
    max_usd: float | None
    # The share of the reference probes that passed. None unless a verifier judged one.
    pass_rate: float | None
    # Means over the reference probes.
    turns: float | None
    tool_errors: float | None
    # In characters: what every request carries, and the whole surface.
    always_on: int | None
    harness_size: int | None
    reason: str | None
    # The settings that would differ if the repository were trusted.
    overruled: list[str]
    # None unless it lacked a `setup` or a verifier.
    detected: Detection | None
    # None unless it was linted.
    findings: list[FindingView] | None


class FrictionView(TypedDict):
    error: str
    repositories: int
    times: int
    # One example.
    repo: str
    run: str
    call: str
    said: str


class FindingGroup(TypedDict):
    kind: str
    # The message, without what differs from one repository to the next.
    finding: str
    repositories: int
    times: int
    # Where it was found, in natural order.
    repos: list[str]
    # One example.
    repo: str
    path: str
    line: int
    message: str


class Report(BatchView):
    # Whether its kind of run makes candidates.
    has_candidates: bool
    repositories: list[RepositoryView]
    # The repositories in which a probe ran, and so friction could show.
    probed: int
    friction: list[FrictionView]
    findings: list[FindingGroup]
    # The command that drafts one fix for the top friction.
    draft: str | None
