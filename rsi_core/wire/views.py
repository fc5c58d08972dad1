"""What the API answers. These are typed dictionaries, which cost the CLI nothing to import."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from rsi_core.evolution.views import EvolutionView
from rsi_core.forecast.views import Forecast
from rsi_core.pruning.views import PruningView
from rsi_core.trials.views import ScoreView, SkippedTests, SplitView, TrialSummary, TrialView, VettedTask

State = Literal["queued", "running", "done"]
Outcome = Literal[
    "probed",
    "pending",
    "adopted",
    "unchanged",
    "declined",
    "failed",
    "aborted",
    "aborted_budget",
    "aborted_timeout",
]
UNFINISHED: tuple[Outcome, ...] = ("failed", "aborted", "aborted_budget", "aborted_timeout")
ProbeStatus = Literal["passed", "failed", "unverified", "errored"]
# What a probe measures: today's harness, a proposer's change to it, or a composer's.
ProbeRole = Literal["reference", "proposal", "final"]
PROBE_ROLES: tuple[ProbeRole, ...] = ("reference", "proposal", "final")
# What a proposer aims at: how the agent works, or what it knows of the code base.
Lever = Literal["inv", "dom"]
LEVERS: tuple[Lever, ...] = ("inv", "dom")
# What a run's progress is counted in.
Counted = Literal["probes", "rollouts", "candidates"]
Queue = Literal["probe", "edit", "adopt"]
StepState = Literal["ready", "running", "held", "done", "errored"]
Role = Literal["viewer", "member", "maintainer", "admin"]
# Each may do all that those before it may.
ROLES: tuple[Role, ...] = ("viewer", "member", "maintainer", "admin")
Mode = Literal["review", "auto"]
Effect = Literal["improved", "neutral", "regressed"]
# `unverified` is earned too, by a person's adoption in a project that has no verifier.
Standing = Literal["candidate", "earned", "unverified", "retired"]
AdoptionEvent = Literal["issued", "delivered", "abandoned", "withdrawn", "live"]
# An adoption in one of these states changed nothing, and stands in the way of no other.
GIVEN_UP: tuple[AdoptionEvent, ...] = ("abandoned", "withdrawn")
ForgeState = Literal["open", "merged", "closed"]
# Before it is opened, it can be `delayed` by a rate limit, or have `failed`. The cluster tries again in both cases.
PullRequestState = Literal["opening", "delayed", "failed", ForgeState]


class Problem(TypedDict):
    code: str
    message: str
    # The message as a page words it, if that differs.
    on_page: NotRequired[str]
    # Where the run's own cap refused a call: what must be left for that call to have an ample output limit.
    call_usd: NotRequired[float]


class LeftOut(TypedDict):
    """A repository of a batch's list that became no run."""

    repo: str
    outcome: Literal["skipped", "failed"]
    reason: str


class Spent(TypedDict):
    usd: float
    # The part of `usd` that a subscription covers.
    notional_usd: float


class Check(TypedDict):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


class Detection(TypedDict):
    """The commands that a batch has detected and tried for a repository that set none."""

    setup: str | None
    verifier: str | None
    # Where they are from, or why none is used.
    note: str


class Affected(TypedDict):
    """A repository as a list would name it."""

    repo: str
    ref: str | None


class DraftView(TypedDict):
    """One fix for a friction of a batch."""

    batch: str
    error: str
    # The text of an edits file. None if the editor found no change that would help.
    edits: str | None
    notes: str
    # What the change names and one of the repositories that were shown lacks.
    missing: list[str]
    # The runs whose evidence the editor was shown.
    shown: list[str]
    repositories: list[Affected]
    # Whether the batch had `--trust`, and its `--host`.
    trusted: bool
    host: str | None


class TryoutView(TypedDict):
    """How a `setup` and a verifier ended on the untouched project."""

    # `failed` is a failure that shows neither a failing test nor a reason why the verifier could never pass.
    ending: Literal["passed", "tests_failed", "failed", "unusable", "killed", "setup_failed", "no_sandbox"]
    detail: str


class ProbeView(TypedDict):
    label: str
    role: ProbeRole | None
    lever: Lever | None
    status: ProbeStatus
    tool_calls: int
    tool_errors: int
    rework: int
    turns: int
    seconds: float


class StepView(TypedDict):
    name: str
    state: StepState
    # One phrase on where the step stands, or how it ended.
    detail: str
    attempts: int
    seconds: float
    usd: float


class CapView(TypedDict):
    value: float
    source: str


class BudgetView(TypedDict):
    step: str
    size: int
    budget: int
    dropped: list[str]


class Comparison(TypedDict):
    """Means over the reference probes of this run and of the domain's previous one."""

    run: str
    tool_errors: float
    rework: float
    previous_tool_errors: float
    previous_rework: float


class Benefit(TypedDict):
    """Whether anything that was measured speaks for a candidate, and a sentence that says so."""

    shown: bool
    text: str


class Offer(TypedDict):
    """A candidate from recorded sessions."""

    label: str
    title: str
    component: str
    notes: str
    # Whether it waits for a person, and why it would in auto mode.
    held: bool
    why_held: str | None
    # The adoption in effect.
    adoption: str | None


class RunSummary(Spent):
    run: str
    kind: str
    task: str
    project: str
    domain: str
    batch: str | None
    user: str
    fake: bool
    state: State
    outcome: Outcome | None
    # Whether all that was adopted from it has been taken out again.
    reverted: bool
    created: str


class MissedFile(TypedDict):
    path: str
    why: str
    fix: str


class OtherHost(TypedDict):
    """What a host that the project names, other than the run's own, makes of a change."""

    host: str
    status: Literal["loads", "misses", "unchecked"]
    missed: list[MissedFile]
    why_unchecked: str | None


class RunView(RunSummary):
    # None until a worker has chosen the host of a repository that is named by URL.
    host: str | None
    # The git URL that the run came from; None for a checkout. `ref` is None for its default branch too.
    repo: str | None
    ref: str | None
    # The folder of the repository that the run worked in.
    subdir: str
    plan: str
    counts: Counted | None
    # Whether the run selects one of its candidates. Otherwise each stands alone.
    alternatives: bool
    k: int
    mode: str
    stage: str
    # Why the run is not moving, why it ended badly, or why it may not be adopted unseen.
    waiting: str | None
    reason: Problem | None
    hold: str | None
    confirm: bool
    rollouts: int
    proposals: int
    identity_holds: bool | None
    retries: int
    fallbacks: int
    judge: str | None
    reflector: str | None
    diversity: float | None
    # Held for calls in flight, on top of `usd`; and the part of `usd` that no provider reported.
    reserved_usd: float
    estimated_usd: float
    # The most that providers may have billed beyond those estimates. It is no part of `usd`.
    uncertain_usd: float
    # The part of `usd` that went on attempts whose step had to begin again.
    repeated_usd: float
    usd_by_role: dict[str, float]
    seconds: float
    caps: dict[str, CapView]
    # What was expected before the first model call, and what is expected now that steps have finished.
    forecast: Forecast | None
    corrected_forecast: Forecast | None
    selected: str | None
    candidates: list[str]
    # By label, for the candidates that await a decision and were probed or tried.
    benefits: dict[str, Benefit]
    probes: list[ProbeView]
    steps: list[StepView]
    budgets: list[BudgetView]
    checks: list[Check]
    tryout: TryoutView | None
    draft: DraftView | None
    offers: list[Offer]
    # `trial` is the last of `trials`.
    trial: TrialView | None
    trials: list[TrialView]
    score: ScoreView | None
    vetted: list[VettedTask]
    left_out_tests: SkippedTests | None
    split: SplitView | None
    comparison: Comparison | None
    pruning: PruningView | None
    search: EvolutionView | None
    notes: list[str]
    pruned: bool
    adoption: str | None
    entry: str | None
    next: str


class FileHashes(TypedDict):
    path: str
    real: str
    before: str | None
    after: str | None


class Review(TypedDict):
    """What the gate shows. An approval repeats `files`."""

    label: str
    files: list[FileHashes]
    # For a remote: the branch whose files these are.
    branch: str | None
    scripts: list[str]
    diff: str
    always_on: tuple[int, int]
    total: tuple[int, int]
    verifier_before: list[ProbeStatus]
    verifier_after: ProbeStatus
    notes: str
    warnings: list[str]
    # Stands for `files`, where a list is unwieldy.
    digest: str
    # The hashes of the whole surface, before and after.
    surfaces: tuple[str, str]
    # What speaks for the change, a sentence each.
    evidence: list[str]
    trial: TrialSummary | None
    # Why the adoption task would refuse it, whoever approves.
    blocked: str | None
    # The parts that stay although the candidate cuts them, each as PATH:LINE. Absent if there are none.
    kept: NotRequired[list[str]]
    # The API adds it to the stored review. None for a revert, fake text, or what was neither probed nor tried.
    benefit: NotRequired[Benefit | None]
    # The API adds this too, for a candidate of `rsi prune`.
    pruning: NotRequired[PruningView]
    # And this for a candidate of `rsi evolve`.
    search: NotRequired[EvolutionView]
    # The API adds this too, if the project names such hosts.
    other_hosts: NotRequired[list[OtherHost]]


class GateStep(TypedDict):
    """A review or an adoption step, as the CLI polls it."""

    name: str
    state: StepState
    error: Problem | None
    # Why the step does not run, and why the caller may not approve what it shows.
    waiting: str | None
    not_yours: str | None
    review: Review | None
    adoption: str | None


class PullRequestView(TypedDict):
    state: PullRequestState
    number: int | None
    url: str | None
    # Why the last request to the forge failed, and the end of the rate limit that it waits for.
    problem: str | None
    waits_until: str | None


class AdoptionView(TypedDict):
    adoption: str
    run: str
    label: str
    entry: str
    project: str
    subdir: str
    user: str
    fake: bool
    created: str
    state: AdoptionEvent
    files: list[str]
    reverts: str | None
    reverted_by: str | None
    # The revert that is pushed, and waits for its merge.
    reverting: str | None
    checkout: str | None
    branch: str | None
    # The branch that the pushed one is for, and whether it still waits to be merged there.
    target: str | None
    awaits_merge: bool
    # Whether its pull request was closed, or its branch deleted, without the change reaching the target branch.
    dropped: bool
    # The page of its pull request, or else one on which to open it.
    pull_request: str | None
    pr: PullRequestView | None
    # Nobody was asked: the project was in auto mode.
    auto: bool
    # The friction that it aims at, what later sessions say, and whether they call for a revert.
    aim: str | None
    outcomes: dict[Effect, int]
    regressed: bool
    # Who imported it. `user` and `auto` are then only what the export said.
    imported_by: str | None
    # A command that has opened the gate adds this from the review.
    other_hosts: NotRequired[list[OtherHost]]


class Watched(TypedDict):
    """An adoption in effect that later sessions can judge."""

    adoption: AdoptionView
    aim: dict[str, Any]
    # A line that it added to each file, by which a checkout tells that it has the change.
    signs: dict[str, str]
    judged: dict[str, Effect]


class ProjectView(TypedDict):
    project: str
    mode: Mode
    watched: list[Watched]
    # The host of its first run, and the hosts that the cluster's workers have.
    first_host: str | None
    hosts: list[str]


class Delivery(TypedDict):
    """A step that is at work on an adoption, or an adoption that is issued."""

    run: str | None
    step: str | None
    adoption: str | None


class Waiting(TypedDict):
    """An approval that is not delivered yet."""

    run: str
    label: str
    reverts: str | None
    # The step of the adoption task, and the adoption once that step has issued it.
    step: str
    adoption: str | None
    digest: str
    # Whether a command has begun to write it.
    begun: bool
    # The command that delivers it, and that of an approval which has to be delivered before it.
    command: str
    first: str | None


class Unfinished(Delivery):
    """All that is approved for a checkout and not delivered, oldest first. The other fields are of the oldest."""

    waiting: list[Waiting]


class Withdrawn(TypedDict):
    withdrawn: list[Waiting]


class Remembered(TypedDict):
    """What a delivery must know of the checkout's past, since no diff shows it."""

    # The folders that stay even if they become empty.
    keep: list[str]
    # The permissions of files and folders that were deleted, in case it brings them back.
    modes: dict[str, int]


class LessonView(TypedDict):
    cue: str
    text: str
    evidence: str
    confidence: float
    standing: Standing
    # Why it stands so.
    basis: str
    domain: str
    adoption: str | None
    # When it was adopted, or else written.
    adopted: str
    imported: bool


class EntryView(TypedDict):
    entry: str
    project: str
    fake: bool
    reverted: bool
    lesson: LessonView | None
    lessons: list[LessonView]
    history: list[AdoptionView]


class LibraryView(TypedDict):
    entries: list[EntryView]
    # The lessons that belong to no adoption.
    candidates: list[LessonView]


class Imported(TypedDict):
    """What an import added."""

    adoptions: int
    lessons: int
    runs: int
    evidence: int
    # What it brought up to date in rows that were imported earlier: standings, outcomes and merges.
    updates: int
    domains: list[str]
    notes: list[str]
