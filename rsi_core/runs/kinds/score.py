"""`rsi suite run`: score today's harness on a suite."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rsi_core.errors import UsageError
from rsi_core.forecast.records import Stage
from rsi_core.limits import MAX_ROLLOUTS, MAX_SUITE_TASKS
from rsi_core.record import Record
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import Identified, SeriesStep, Step
from rsi_core.runs.submission import Traits
from rsi_core.settings.schema import Settings
from rsi_core.text import count
from rsi_core.trials import series
from rsi_core.trials.suite import Packed


class Scoring(Record):
    # None for as many as the suite turns out to have.
    tasks: Annotated[int, Field(ge=1, le=MAX_SUITE_TASKS)] | None = None
    repeats: Annotated[int, Field(ge=1)] = 1

    @property
    def rollouts(self) -> int:
        """Those of one task, if the number of tasks is not known."""
        return (self.tasks or 1) * self.repeats

    @model_validator(mode="after")
    def _is_within_the_limit(self) -> Self:
        if self.rollouts > MAX_ROLLOUTS:
            raise ValueError(f"a suite's run has at most {MAX_ROLLOUTS:,} rollouts")
        return self


def require_room(tasks: int, repeats: int) -> None:
    if tasks * repeats > MAX_ROLLOUTS:
        raise UsageError(
            f"That makes {tasks * repeats:,} rollouts, and the limit is {MAX_ROLLOUTS:,}.",
            terminal=f"For {count(tasks, 'task')}, give at most --repeats {MAX_ROLLOUTS // tasks}.",
        )


class ScoreRun(WithSuite):
    """Without a `suite`, a worker packs the remote's own."""

    traits = Traits(files="either", verifies=False, own_suite=True, counts="rollouts", refusals_stand=True)

    kind: Literal["score"] = "score"
    scoring: Scoring = Scoring()

    def check_suite(self, tasks: Sequence[Packed]) -> None:
        if self.scoring.tasks not in (None, len(tasks)):
            raise UsageError(f"The suite has {len(tasks)} tasks, not {self.scoring.tasks}.")
        require_room(len(tasks), self.scoring.repeats)

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="snapshot"))
        if self.suite is None:
            board.require(Step(kind="pack"))
        identified = board.require(Step(kind="identify")).expect(Identified)
        tasks = self.scoring.tasks or len(identified.tasks)

        def rollout(index: int) -> SeriesStep:
            return SeriesStep(kind="score", task=index % tasks)

        series.play(board, "", tasks * self.scoring.repeats, rollout)
        return End("probed")

    def describe(self, settings: Settings, host: str) -> str:
        tasks = count(self.scoring.tasks, "task") if self.scoring.tasks else "each task of the suite"
        work = f"{count(self.scoring.rollouts, 'rollout')} of {tasks}"
        return self.with_agent(work, settings.solver_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("probe", self.scoring.rollouts)]
