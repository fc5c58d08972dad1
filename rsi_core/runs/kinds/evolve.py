"""`rsi evolve`: search for edits on a suite's training tasks, and try the result on the tasks that are held out."""

from collections.abc import Sequence
from typing import Literal

from rsi_core.errors import UsageError
from rsi_core.evolution import rounds
from rsi_core.evolution.records import EVOLVED, Evolved
from rsi_core.evolution.request import Evolution
from rsi_core.forecast.records import Stage
from rsi_core.runs import benefit
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import Step, TrialStep
from rsi_core.runs.submission import Traits
from rsi_core.search import budget
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.schema import Settings
from rsi_core.text import advice, count
from rsi_core.trials import pairs
from rsi_core.trials.suite import Packed
from rsi_core.wire.requests import Trial

# A verdict from one task would say nothing of any other.
_FEWEST_HELD_OUT = 2


def require_enough(training: int, held_out: int) -> None:
    if training < budget.FEWEST_TASKS or held_out < _FEWEST_HELD_OUT:
        raise UsageError(
            f"The suite has too few tasks: {count(training, 'task')} to train on, and {held_out} held "
            f"out. A search needs at least {budget.FEWEST_TASKS} and {_FEWEST_HELD_OUT}. {advice.MORE_TASKS}"
        )


class EvolveRun(WithSuite):
    """Without a `suite`, a worker packs the remote's own."""

    traits = Traits(
        queues=("probe", "edit"),
        files="either",
        verifies=False,
        lock="always",
        history=True,
        candidates="alternatives",
        edits=True,
        own_suite=True,
        trains=True,
        counts="rollouts",
        refusals_stand=True,
    )

    kind: Literal["evolve"] = "evolve"
    evolution: Evolution = Evolution()

    def check_suite(self, tasks: Sequence[Packed]) -> None:
        self.evolution.check()
        require_enough(len(self.training), len(tasks) - len(self.training))

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="snapshot"))
        if self.suite is None:
            board.require(Step(kind="pack"))
        board.require(Step(kind="divide"))
        found = rounds.search(board)
        if not (found.kept and board.require(Step(kind="join", label=EVOLVED)).expect(Evolved).differs):
            return End("unchanged")
        required = self.required(settings)
        size = found.trial_rollouts + self.evolution.set_aside(required)
        trial = Trial(max_rollouts=size, require=required or found.require)
        step = TrialStep(kind="arrange", surface=EVOLVED, trial=trial)
        pairs.play(board, step)
        if self.fake:
            return End("pending", EVOLVED, benefit.OF_FAKE)
        # Continuing the trial can change its aim.
        aim = board.results.steps[step.name].expect(TrialStep).trial.require
        return End(
            "pending", EVOLVED, benefit.against_search(benefit.of_search(board.tallies[step.label], aim))
        )

    def describe(self, settings: Settings, host: str) -> str:
        work = f"up to {self.evolution.max_rollouts} rollouts, to search for edits and try them on held-out tasks,"
        return self.with_agent(work, settings.solver_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        most = self.evolution.max_rollouts
        trial = budget.for_trial(most)
        search = [
            Stage("probe", most - trial, at_most=True),
            Stage("editor", budget.most_edits(most), at_most=True),
        ]
        return [*search, *self.stages_of_pairs(trial)]

    def required(self, settings: Settings) -> Requirement | None:
        """What the project or the team asks beyond `no-worse`, which every claim of a search includes."""
        return aim if (aim := self.aim(settings)) != "no-worse" else None
