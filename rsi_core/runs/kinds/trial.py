"""`rsi trial`: compare a candidate with today's harness on a suite."""

from typing import Literal, Self

from pydantic import model_validator

from rsi_core.forecast.records import Stage
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import Step, TrialStep
from rsi_core.runs.submission import Traits
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs
from rsi_core.wire.requests import Trial


class WithTrial(WithSuite):
    """The base of the kinds whose request can ask for a trial."""

    trial: Trial | None = None

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("probe", self.trial.rollouts, at_most=True)] if self.trial else []

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.suite) != bool(self.trial):
            raise ValueError("`suite` and `trial` go together")
        return self


class TrialRun(WithTrial):
    traits = Traits(files="surface", verifies=False, counts="rollouts", refusals_stand=True)

    kind: Literal["trial"] = "trial"
    trial: Trial

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="snapshot"))
        pairs.play(board, TrialStep(kind="arrange", trial=self.trial), settings.max_parallel)
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        work = f"up to {self.trial.rollouts} rollouts in pairs"
        return self.with_agent(work, settings.solver_model, settings, host)

    @model_validator(mode="after")
    def _names_one_candidate(self) -> Self:
        if bool(self.trial.surface) == bool(self.trial.run):
            raise ValueError("a trial names either a surface or a run")
        return self
