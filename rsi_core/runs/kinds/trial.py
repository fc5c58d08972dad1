"""`rsi trial`: compare a candidate with today's harness on a suite, or two models on that harness."""

from typing import Literal, Self

from pydantic import model_validator

from rsi_core.forecast.records import Stage
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import Step, TrialStep
from rsi_core.runs.submission import Traits
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs
from rsi_core.wire.requests import Name, Trial


class WithTrial(WithSuite):
    """The base of the kinds whose request can ask for a trial."""

    trial: Trial | None = None

    def stages(self, settings: Settings) -> list[Stage]:
        return self.stages_of_pairs(self.trial.rollouts) if self.trial else []

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.suite or self.traits.own_suite) != bool(self.trial):
            raise ValueError("`suite` and `trial` go together")
        return self


class TrialRun(WithTrial):
    """Without a `suite`, a worker packs the remote's own."""

    traits = Traits(files="either", verifies=False, own_suite=True, counts="rollouts", refusals_stand=True)

    kind: Literal["trial"] = "trial"
    trial: Trial
    # The baseline's model. The solver's is then the candidate, and both sides have the run's surface.
    against_model: Name | None = None

    @property
    def baseline_model(self) -> str | None:
        return self.against_model

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="snapshot"))
        if self.suite is None:
            board.require(Step(kind="pack"))
        # The gate's rules are about changes to a harness.
        required = None if self.against_model else self.aim(settings)
        pairs.play(board, TrialStep(kind="arrange", trial=self.trial.aimed(required)))
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        work = f"up to {self.trial.rollouts} rollouts in pairs"
        if self.against_model:
            work += f", against {self.against_model} as the baseline,"
        return self.with_agent(work, settings.solver_model, settings, host)

    @model_validator(mode="after")
    def _names_one_candidate(self) -> Self:
        if sum(map(bool, (self.trial.surface, self.trial.ref, self.trial.run, self.against_model))) != 1:
            raise ValueError("a trial names either a surface or a run, or a `ref`, or else `against_model`")
        if self.trial.ref and self.suite:
            raise ValueError("a trial of a `ref` needs a remote, and takes its own suite")
        if self.against_model and self.fake:
            raise ValueError("a fake run calls no model, so it cannot compare two")
        return self
