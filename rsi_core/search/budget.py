"""How a budget is divided between the search and the closing trial."""

from statistics import fmean
from typing import NamedTuple

from rsi_core.limits import SEARCH_ROLLOUTS
from rsi_core.search.state import Left, State
from rsi_core.trials import costs
from rsi_core.trials.power import fewest_pairs

DEFAULT_ROLLOUTS = SEARCH_ROLLOUTS
# With fewer, no task is left on which to check an edit for harm.
FEWEST_TASKS = 2
# Enough to see a failure, and to race one edit that always helps.
_SMALLEST_SEARCH = 12
# A trial gets half of a small budget, up to this many rollouts, and a fifth of a large one.
_SHORT_TRIAL = 60
_ROLLOUTS_PER_EDIT, _FEWEST_EDITS = 8, 6
_ROLLOUTS_PER_RACE, _TASKS_PER_RACE, _MOST_RACES = 100, 4, 12
# Later rollouts may cost more than those seen, and calls reserve more than they use.
_HEADROOM = 1.25
# Until an editor has been paid, its call is taken to cost as much as so many rollouts.
_UNKNOWN_EDITOR = 3


def fewest_rollouts() -> int:
    """The smallest budget that could end in a verdict, which takes an edit that decides every task."""
    return _SMALLEST_SEARCH + 2 * fewest_pairs()


def for_trial(rollouts: int) -> int:
    """How many of a budget's rollouts the search leaves for a closing trial on passes. It may leave more."""
    wanted = max(rollouts // 5, min(rollouts // 2, _SHORT_TRIAL))
    return 2 * max(fewest_pairs(), min(wanted, rollouts - _SMALLEST_SEARCH) // 2)


def most_edits(rollouts: int) -> int:
    """The most editor calls that a search makes on that budget."""
    return max(_FEWEST_EDITS, (rollouts - for_trial(rollouts)) // _ROLLOUTS_PER_EDIT)


def for_cost_trial(rollouts: int) -> int:
    """A saving needs many more pairs to show than a gain in passes, and must come with "no worse"."""
    return 2 * max(costs.FEWEST_PAIRS, rollouts // 4)


def races(rollouts: int, tasks: int) -> int:
    """How many edits race at once. More would finish sooner, and more often repeat one another."""
    return max(1, min(rollouts // _ROLLOUTS_PER_RACE, tasks // _TASKS_PER_RACE, _MOST_RACES))


class Funds(NamedTuple):
    """What is left, and what a rollout and an editor's call are expected to cost."""

    left: Left
    rollout_usd: float
    edit_usd: float

    def affordable(self, edits: int = 0) -> int:
        """How many more rollouts can be paid for, after so many more editor calls."""
        if self.left.usd is None:
            return self.left.rollouts
        if (usd := self.left.usd - edits * self.edit_usd) < 0:
            return 0
        return (
            int(min(self.left.rollouts, usd / self.rollout_usd)) if self.rollout_usd else self.left.rollouts
        )


def funds(state: State, left: Left) -> Funds:
    rollout = fmean([each.outcome.usd for each in state.seen] or [0])
    edit = max((each.proposal.usd for each in state.edits), default=0) or _UNKNOWN_EDITOR * rollout
    return Funds(left, _HEADROOM * rollout, _HEADROOM * edit)
