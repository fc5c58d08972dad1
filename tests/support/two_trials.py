"""A kind of run whose plan holds two trials."""

from functools import partial

from rsi_core.runs.board import End
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.runs.steps import Step, TrialStep
from rsi_core.trials import pairs


class TwoTrials(TrialRun):
    kind: str = "two-trials"

    def plan(self, board, settings):
        board.require(Step(kind="snapshot"))
        trials = [TrialStep(kind="arrange", label=label, trial=self.trial) for label in ("first", "second")]
        board.together([partial(pairs.play, board, trial) for trial in trials])
        return End("probed")
