"""The pairs that a trial's verdict rests on, and what each side of one did."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy.orm import Session

from rsi_api.ledger.runs import steps, trials
from rsi_api.ledger.tables import Run
from rsi_api.views import evidence
from rsi_core.runs.steps import Arranged, Errored, Probed, Result, RolloutStep
from rsi_core.trajectory import Trajectory
from rsi_core.trials import pairs

# Which sides passed.
Passed = Literal["candidate", "baseline", "both", "neither", "errored"]


@dataclass(frozen=True)
class Rollout:
    side: str
    label: str
    # One of these is set.
    probed: Probed | None
    error: str | None

    @property
    def status(self) -> str:
        return self.probed.status if self.probed else "errored"


@dataclass(frozen=True)
class PairView:
    number: int
    task: str
    # The baseline's and the candidate's, of the try that counts.
    sides: list[Rollout]
    # The rollouts that errored in earlier tries.
    repeated: list[Rollout]

    @property
    def passed(self) -> Passed:
        if not all(each.probed for each in self.sides):
            return "errored"
        baseline, candidate = (each.status == "passed" for each in self.sides)
        if baseline == candidate:
            return "both" if baseline else "neither"
        return "baseline" if baseline else "candidate"


@dataclass(frozen=True)
class Work:
    """What is stored of a rollout. Each is None if the rollout did not get so far, or its evidence was pruned."""

    trajectory: Trajectory | None
    check: str | None
    has_changes: bool


def of_trial(session: Session, run: Run, label: str) -> list[PairView]:
    """Empty unless the run has begun a trial with this label."""
    results = steps.results(steps.of(session, run))
    spec = next((each.spec for each in trials.of_run(session, run) if each.spec.label == label), None)
    if spec is None or not isinstance(arranged := results.get(spec.name), Arranged):
        return []
    views = []
    for pair in pairs.counted(spec, results):
        *earlier, last = ([_rollout(step, results[step.name]) for step in one] for one in pair.tries)
        repeated = [each for one in earlier for each in one if not each.probed]
        views.append(PairView(pair.number, arranged.tasks[pair.task], last, repeated))
    return views


def _rollout(step: RolloutStep, result: Result) -> Rollout:
    if isinstance(result, Errored):
        return Rollout(step.side, step.label, None, result.on_page or result.message)
    return Rollout(step.side, step.label, result.expect(Probed), None)


def work(session: Session, run: Run, label: str, names: Collection[str]) -> Work:
    """`names` are those of the run's evidence."""
    transcript, check = f"{label}.transcript", f"{label}.verifier"
    return Work(
        evidence.trajectory(session, run, transcript) if transcript in names else None,
        evidence.read(session, run, check) if check in names else None,
        f"{label}.work" in names,
    )
