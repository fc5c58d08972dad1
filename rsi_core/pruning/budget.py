"""How a pruning's rollouts are divided between the screening and the closing trial."""

from functools import cache
from typing import Annotated

from pydantic import Field

from rsi_core.errors import UsageError
from rsi_core.limits import MAX_ROLLOUTS
from rsi_core.pruning import screening
from rsi_core.record import Record
from rsi_core.text import count
from rsi_core.trials.requirements import MARGIN, MAX_MARGIN, MIN_MARGIN
from rsi_core.trials.standing import Standing

# 400 rollouts find a part that is worth 15 points, however many parts there are, and ruling out a loss of 10 points
# often takes 300.
_SCREENING, _TRIAL = 400, 300
DEFAULT_ROLLOUTS = _SCREENING + _TRIAL


class Pruning(Record):
    # With those of the closing trial.
    max_rollouts: Annotated[int, Field(ge=2, le=MAX_ROLLOUTS)]
    margin: Annotated[float, Field(ge=MIN_MARGIN, le=MAX_MARGIN)] = MARGIN
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None

    def screening(self, parts: int) -> int:
        """The rollouts that the screening of so many parts gets. Raises if it and the trial cannot both fit."""
        fewest, trial = screening.fewest_rollouts(parts), _shortest_trial(self.margin)
        if self.max_rollouts < fewest + trial:
            fix = f"Give --max-rollouts {fewest + trial} or more, or a wider --margin."
            if fewest + trial > MAX_ROLLOUTS:
                fix = f"The limit is {MAX_ROLLOUTS:,}, so give a wider --margin, or pin some of the parts."
            raise UsageError(
                f"{self.max_rollouts:,} rollouts are too few. Screening {count(parts, 'part')} takes at least "
                f"{fewest:,}, and ruling out a {100 * self.margin:g}-point loss at least {trial:,} more.",
                terminal=fix,
            )
        share = self.max_rollouts * _SCREENING // DEFAULT_ROLLOUTS
        return max(fewest, min(share, self.max_rollouts - trial))


@cache
def _shortest_trial(margin: float) -> int:
    """The rollouts that show a harness no worse if every pair ties."""
    standing = Standing()
    while not standing.no_worse:
        standing = standing.after(0, None, margin)
    return 2 * standing.scored
