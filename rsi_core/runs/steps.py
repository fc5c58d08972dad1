"""What a step is asked to do, and what it answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rsi_core.evidence.causes import Cause
from rsi_core.evidence.friction import Friction
from rsi_core.forecast.records import Rate
from rsi_core.forecast.views import Work
from rsi_core.harness.layout import HostName
from rsi_core.harness.sharing.misses import Miss
from rsi_core.judging.output import ran_none
from rsi_core.metering.cost import Cost
from rsi_core.missions.lesson import Lesson
from rsi_core.record import Record
from rsi_core.runs.candidates import Candidate
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.schema import Resolved
from rsi_core.text import count, one_line, plain
from rsi_core.trials.views import ChangedFile, Coverage, Soundness
from rsi_core.wire.requests import HiddenChecks, Place, Trial
from rsi_core.wire.views import Check, Detection, Lever, ProbeRole, ProbeStatus, Queue, Review, TryoutView

QUEUES: tuple[Queue, ...] = ("probe", "edit", "adopt")
# The label of the surface that the project has today.
BASE = "base"
_PROBE_STAGES: dict[ProbeRole, str] = {"reference": "reference", "proposal": "candidates", "final": "finals"}


class Step(Record):
    """The input of a step. A kind of step that needs more has a subclass."""

    kind: str
    # Distinguishes it from the run's other steps of its kind. No code reads a meaning into it.
    label: str = ""
    # The label of the surface that the step probes or starts from.
    surface: str = BASE

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.label}" if self.label else self.kind

    @property
    def stage(self) -> str:
        """The stage that the run's status shows while this step works."""
        return self.kind

    @property
    def stem(self) -> str:
        """What the names of its evidence begin with."""
        return self.label or self.kind


class LoopStep(Step):
    role: ProbeRole | None = None
    lever: Lever | None = None


class ProbeStep(LoopStep):
    @property
    def stage(self) -> str:
        return _PROBE_STAGES[self.role] if self.role else self.kind


class EditorStep(LoopStep):
    # The labels of the probes, and of the proposals, that the editor is shown.
    probes: list[str] = []
    proposals: list[str] = []


class AdoptionStep(Step):
    """A step that follows a decision about the candidate `surface`."""

    # The number of the adoption that the step reverts, tracks or reflects on.
    adoption: int | None = None
    # Whether a revert may find nothing left to change.
    gone: bool = False
    # The checkout that a review is for.
    checkout: str | None = None
    # The parts that stay, of those that the candidate cuts.
    keep: list[Place] = []
    require_better: bool = False
    require_trial: Requirement | None = None
    # Whether the approval asks for a pull request.
    pr: bool = False


class TrackStep(AdoptionStep):
    # Nobody waits for it, so it fetches the remote only if the forge leaves a doubt.
    routine: bool = False


class CrossCheckStep(Step):
    """The load check of a review's change on a host other than the run's."""

    host: HostName
    # The review's label, and the hashes of its surface before and after.
    review: str
    surfaces: tuple[str, str]
    # The archive of all that this host loads in the project.
    files: str


class LessonStep(AdoptionStep):
    @property
    def stem(self) -> str:
        return f"{self.kind}{self.label}"


class TaskStep(Step):
    # A position in the run's suite.
    task: int


class TrialStep(Step):
    """Arranges a trial, which its label names. `surface` is the candidate, unless `trial` names another."""

    trial: Trial
    # How many pairs it had counted when it was last continued. None of those ends it again.
    continued_after: int = 0
    # The pair after which its cost had the one lenient reading, if it was continued after that.
    cost_read_after: int | None = None

    def scoped(self, label: str) -> str:
        return f"{self.label}-{label}" if self.label else label

    @property
    def rival(self) -> str:
        """The label under which it stores the candidate's surface."""
        return self.scoped("candidate")


class RolloutStep(TaskStep):
    # The label of the step that arranged its trial.
    trial: str = ""
    pair: int
    side: Literal["baseline", "candidate"]


class SeriesStep(TaskStep):
    """A rollout outside a trial. `trials.series.play` sets these fields, and the label."""

    series: str = ""
    index: int = 0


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


class Result(Record):
    """What a step answers. It is stored as JSON, so a field that is added later needs a default."""

    def phrase(self) -> str:
        """How the step ended, for a run's list of steps."""
        return "done"

    def candidates(self, step: Step) -> Sequence[Candidate]:
        """What the step offers for adoption. The ledger stores these together with the result."""
        return []


@dataclass(frozen=True)
class StepKind:
    input: type[Step]
    result: type[Result]
    # None stands for the first queue that the run needs.
    queue: Queue | None
    # It starts no agent, so a worker needs no host for it.
    hostless: bool = False
    # It runs the real host against a stub model, so it needs no model connection, and a fake run does not fake it.
    stub_model: bool = False
    # It follows a decision about a run, so it runs after the run has ended and outside its clock.
    aftermath: bool = False
    # Whether a transient fault gets it another attempt, and whether its failure is noted on the run.
    retried: bool = True
    noted: bool = True
    # For a step that calls a model: its kind of work in forecasts, and its heading in the run's spend.
    work: Work | None = None
    spender: str | None = None

    def read(self, recorded: Mapping[str, Any]) -> Result:
        return (Errored if recorded.get("type") == "errored" else self.result).model_validate(recorded)


class Errored(Result):
    """The step has no result, and is evidence for nothing."""

    # Distinguishes it from the result that its kind of step declares.
    type: Literal["errored"] = "errored"
    code: str
    message: str
    # The message as a page words it, if that differs.
    on_page: str | None = None

    def phrase(self) -> str:
        return f"errored: {one_line(self.message, 160)}"


class Rated(Result):
    """What a run's forecast is computed from."""

    rates: dict[Work, Rate]
    # How many of the team's agents the cluster can run at once.
    slots: int
    # Whether one of the models keeps the run from using the free slots.
    narrow: bool = False

    def phrase(self) -> str:
        return f"priced {' and '.join(dict.fromkeys(rate.model for rate in self.rates.values()))}"


class Pinned(Result):
    resolved: Resolved
    host: HostName
    # Both are empty for a run that calls no model.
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
    detected: Detection | None = None
    # As in `Rated`.
    narrow: bool = False
    # In a trial of two models, the baseline's. `solver` is then the candidate's.
    baseline: str | None = None
    # For `rsi bulk apply`: the change as this project gets it, or why it gets none.
    offer: Candidate | None = None
    skipped: str | None = None

    def candidates(self, step: Step) -> Sequence[Candidate]:
        return [self.offer] if self.offer else []

    @property
    def can_blame_agent(self) -> bool:
        """A verifier that failed before the agent began may fail only because a command was guessed wrongly."""
        return self.detected is None or bool(self.verifier_passed)

    def solver_of(self, step: Step) -> str:
        is_baseline = isinstance(step, RolloutStep) and step.side == "baseline"
        return self.baseline if is_baseline and self.baseline else self.solver

    def thinking_of(self, model: str) -> str | None:
        return self.resolved.settings.thinking or self.thinking.get(model)

    def phrase(self) -> str:
        if not self.solver:
            return f"read the files that {self.host} loads"
        if self.baseline:
            return f"candidate {self.solver}, baseline {self.baseline}"
        if self.solver == self.editor:
            return f"model {self.solver}"
        return f"solver {self.solver}, editor {self.editor}"


class Probed(Result):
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
    # What a trial compares. Release 0.1.0 did not measure it.
    cost: Cost | None = None
    # Why it failed, or else what it wasted. A search groups rollouts by this.
    cause: Cause | None = None

    def phrase(self) -> str:
        calls, errors = count(self.tool_calls, "tool call"), count(self.tool_errors, "error")
        tampered = f", tampered with {one_line(', '.join(self.tampered), 120)}" if self.tampered else ""
        return f"{self.status}, {calls}, {errors}{tampered}"


class Asked(Result):
    """The result of a step that gave a model a mission."""

    mission: MissionUse
    # Whether the first reply was refused.
    retried: bool


def missing_names(label: str, names: Iterable[str]) -> str | None:
    listed = one_line(", ".join(dict.fromkeys(names)), 400)
    return f"{label} names what was not found in the project: {listed}" if listed else None


class Edited(Asked):
    # Whether the surface that came out differs from the run's base.
    differs: bool
    notes: str
    # Why the step kept its base, if no valid reply came.
    fallback: str | None
    # Hashes of the words that it added, by which proposals are compared.
    words: list[int]
    # What the change names and the project lacks, each as a phrase such as "the path `docs/a.md`".
    missing: list[str] = []

    def phrase(self) -> str:
        if self.fallback is not None:
            return f"kept its base: {one_line(self.fallback, 160)}"
        what = "a change" if self.differs else "no change"
        return f"proposed {what}{', at the second try' if self.retried else ''}"

    def doubt(self, label: str) -> str | None:
        """Why a person should look at the change, if its editor has kept a name that was not found."""
        return missing_names(label, self.missing)

    def candidates(self, step: Step) -> Sequence[Candidate]:
        if step.kind != "compose" or not self.differs:
            return []
        return [Candidate(label=step.label, notes=self.notes, warning=self.doubt(step.label), probed=True)]


class Chosen(Asked):
    # None if the judge gave no valid answer.
    label: str | None
    seed: int
    ids: dict[str, str]

    def phrase(self) -> str:
        what = f"chose {self.label}" if self.label else "gave no valid answer"
        return f"{what} (seed {self.seed})"


class Reflected(Asked):
    cue: str
    text: str
    evidence: str
    confidence: float

    def phrase(self) -> str:
        return f"wrote a lesson: {one_line(self.cue, 120)}"


class Suggestion(Candidate):
    """A candidate from recorded sessions, or from edits that a person wrote."""

    standalone: bool = True
    automatic: bool = True


class Suggested(Result):
    suggestions: list[Suggestion]
    sessions: int
    tool_results: int
    tool_errors: int
    always_on: int
    # Whether any friction is left that no adoption has aimed at.
    open_friction: bool

    def candidates(self, step: Step) -> Sequence[Candidate]:
        return self.suggestions

    def phrase(self) -> str:
        return count(len(self.suggestions), "candidate")


class Diagnosed(Asked):
    suggestions: list[Suggestion]
    lessons: list[Lesson]
    # Why it has no suggestion, if no valid reply came.
    fallback: str | None

    def candidates(self, step: Step) -> Sequence[Candidate]:
        return [each.model_copy(update={"carries_lessons": True}) for each in self.suggestions]

    def phrase(self) -> str:
        if self.fallback is not None:
            return f"gave no valid answer: {one_line(self.fallback, 160)}"
        return count(len(self.suggestions), "candidate")


class Vetted(Result):
    status: Soundness
    detail: str

    def phrase(self) -> str:
        return f"{self.status}: {one_line(self.detail, 160)}"


class Rewritten(Result):
    prompt: str | None


class Arranged(Result):
    seed: int
    suite: str
    # The ids of the tasks that take part, by their positions in the suite.
    tasks: dict[int, str]
    left_out: list[str]
    surfaces: tuple[str, str]
    changes: list[ChangedFile] = []
    # How many more it leaves out because a search has trained on them.
    trained_on: int = 0
    covers: Coverage | None = None

    def phrase(self) -> str:
        return f"{count(len(self.tasks), 'task')}, shuffled with seed {self.seed}"


class Identified(Result):
    """What a run scores. It stays known after the run's evidence is pruned."""

    suite: str
    harness: str
    # Their ids, in the suite's order.
    tasks: list[str]
    covers: Coverage | None = None

    def phrase(self) -> str:
        return f"{count(len(self.tasks), 'task')}, harness {self.harness[:12]}"


class Loaded(Result):
    surface: str
    # How many new rules and skill descriptions were seen to reach the model.
    reached: int
    # The archive of host files that it ran with.
    host_files: str | None = None
    # Why the project's extensions were not loaded, if it has any.
    without_extensions: str | None = None

    def phrase(self) -> str:
        return "the host loads the change"


class CrossChecked(Result):
    # As in `Loaded`.
    reached: int
    without_extensions: str | None = None
    # The files of the change that the host would not see, and those that the change would hide from it.
    missed: list[Miss] = []
    lost: list[Miss] = []

    def phrase(self) -> str:
        unseen = len(self.missed) + len(self.lost)
        return f"the host would not see {count(unseen, 'file')}" if unseen else "the host loads the change"


class Reviewed(Result):
    review: Review


class Issued(Result):
    adoption: int


class Tracked(Result):
    live: bool


class Checked(Result):
    checks: list[Check]


class TriedOut(Result):
    view: TryoutView

    def phrase(self) -> str:
        return one_line(self.view["detail"], 160)
