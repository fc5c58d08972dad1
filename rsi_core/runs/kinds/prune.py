"""`rsi prune`: split the harness, screen its parts, and try the lean harness against the whole."""

from typing import Literal

from rsi_core.forecast.records import Stage
from rsi_core.pruning import rounds
from rsi_core.pruning.budget import Pruning
from rsi_core.pruning.records import LEAN, Lean, Split
from rsi_core.runs import benefit
from rsi_core.runs.board import Board, End
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.steps import Step, TrialStep
from rsi_core.runs.submission import Traits
from rsi_core.settings.requirement import Requirement
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs
from rsi_core.trials.requirements import PHRASES
from rsi_core.wire.requests import Sha, Trial


class PruneRun(WithSuite):
    traits = Traits(
        files="surface",
        verifies=False,
        lock="always",
        history=True,
        candidates="alternatives",
        cuts=True,
        counts="rollouts",
        refusals_stand=True,
    )

    kind: Literal["prune"] = "prune"
    suite: Sha
    pruning: Pruning

    def plan(self, board: Board, settings: Settings) -> End:
        board.require(Step(kind="snapshot"))
        split = board.require(Step(kind="split")).expect(Split)
        asked = rounds.Screening(
            parts=split.open, tasks=split.tasks, rollouts=split.rollouts, seed=split.seed
        )
        measured = rounds.screen(board, asked)
        if not board.require(Step(kind="lean", label=LEAN)).expect(Lean).cut:
            return End("unchanged")
        trial = Trial(
            max_rollouts=self.pruning.max_rollouts - measured.spent,
            seed=self.pruning.seed,
            require=self._requirement(settings),
            margin=self.pruning.margin,
            awaits_cost=True,
        )
        step = TrialStep(kind="arrange", surface=LEAN, trial=trial)
        pairs.play(board, step)
        if self.fake:
            return End("pending", LEAN, benefit.OF_FAKE)
        return End("pending", LEAN, benefit.against_cut(benefit.of_cut(board.tallies[step.label])))

    def describe(self, settings: Settings, host: str) -> str:
        aim = f"whether the lean harness is {PHRASES[self._requirement(settings)]}"
        work = f"up to {self.pruning.max_rollouts} rollouts, to screen the parts and test {aim},"
        return self.with_agent(work, settings.solver_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        return [Stage("probe", self.pruning.max_rollouts, at_most=True)]

    def _requirement(self, settings: Settings) -> Requirement:
        """What the closing trial aims at. Each of these includes `no-worse`."""
        return self.aim(settings) or "no-worse"
