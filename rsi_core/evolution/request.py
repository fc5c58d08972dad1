"""What `rsi evolve` asks for."""

from typing import Annotated

from pydantic import Field

from rsi_core.errors import UsageError
from rsi_core.limits import MAX_ROLLOUTS
from rsi_core.record import Record
from rsi_core.search import budget
from rsi_core.settings.requirement import Requirement
from rsi_core.trials import costs

# What lists of runs show in place of a task.
TASK = "evolve the harness"


class Evolution(Record):
    # With those of the closing trial.
    max_rollouts: Annotated[int, Field(ge=2, le=MAX_ROLLOUTS)] = budget.DEFAULT_ROLLOUTS
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None

    def check(self) -> None:
        """Raises if no search could end in a verdict."""
        if self.max_rollouts < (fewest := budget.fewest_rollouts()):
            raise UsageError(
                f"{self.max_rollouts} rollouts are too few for a search and a verdict on its result.",
                terminal=f"Give --max-rollouts {fewest} or more.",
                page=f"It takes {fewest} or more.",
            )

    def set_aside(self, required: Requirement | None) -> int:
        """The rollouts that the trial gets besides those which the search leaves it, so that it can show a saving."""
        if required != "cheaper":
            return 0
        most, fewest, needed = self.max_rollouts, budget.fewest_rollouts(), 2 * costs.FEWEST_PAIRS
        for extra in range(0, most - fewest + 1, 2):
            if extra + budget.for_trial(most - extra) >= needed:
                return extra
        enough = fewest + needed - budget.for_trial(fewest)
        raise UsageError(
            f"The project or the team requires a saving, and a trial takes {needed} rollouts to show one.",
            terminal=f"Give --max-rollouts {enough} or more.",
            page=f"Start a search with {enough} rollouts or more.",
        )
