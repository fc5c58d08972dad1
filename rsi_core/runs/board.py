"""What a plan works on: the results so far, and the steps that it asks for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from rsi_core.errors import BudgetError
from rsi_core.record import Record
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Errored, Result, Step
from rsi_core.settings.schema import USUAL_WIDTH
from rsi_core.trials.betting import Verdict
from rsi_core.trials.standing import Standing
from rsi_core.wire.views import Outcome

T = TypeVar("T")


@dataclass(frozen=True)
class End:
    outcome: Outcome
    selected: str | None = None
    # Why the selected candidate must be looked at by a person.
    hold: str | None = None
    error: Errored | None = None
    # The errored steps that ended the run. Resuming it tries them again.
    blamed: Sequence[str] = ()


class Tally(Standing):
    """All that a plan needs of a trial's first pairs, so that it does not read their results again."""

    pairs: int = 0
    # The verdict on passes, once the trial has ended.
    verdict: Verdict | None = None
    # The numbers of the pairs that errored at every try, and the last such error.
    lost: tuple[int, ...] = ()
    error: Errored | None = None


class SeriesTally(Record):
    """How far a series of rollouts has come, so that a plan reads only the results of those under way."""

    begun: int = 0
    under_way: list[int] = []
    # By index, the name of the last try of each rollout that errored at every try; and the last such error.
    lost: dict[int, str] = {}
    error: Errored | None = None


@dataclass
class Board:
    # It may lack the results that `tallies` and `series` sum up.
    results: Results
    # By the trial's label. A plan that is given none works them out again from the results.
    tallies: dict[str, Tally] = field(default_factory=dict)
    # Likewise, by the series' label.
    series: dict[str, SeriesTally] = field(default_factory=dict)
    # How many of the run's steps may work at once. It can change from one pass to the next, so it may decide
    # only when a step is asked for, and never which steps a run has.
    width: int = USUAL_WIDTH
    # Whether the width comes from the free slots, and not from the user.
    on_free_slots: bool = False
    # The names of the steps that this pass has added to a tally.
    tallied: list[str] = field(default_factory=list)
    # Every step whose inputs are done, finished or not, except those in a tally.
    steps: list[Step] = field(default_factory=list)
    end: End | None = None

    def run(self, steps: Sequence[Step]) -> None:
        self.steps += steps

    def succeeded(self, step: Step) -> bool:
        return step.name in self.results and not isinstance(self.results[step.name], Errored)

    def result(self, step: Step) -> Result:
        """Run one step, and go on only when it is finished. It may have errored."""
        self.run([step])
        if step.name not in self.results:
            raise Waiting
        return self.results[step.name]

    def require(self, step: Step) -> Result:
        """Run one step, without whose result the run fails."""
        self.run([step])
        self.wait([step])
        return self.results[step.name]

    def wait(self, steps: Sequence[Step]) -> list[str]:
        """Go on only when all are finished and one has a result. Returns the labels of those that have."""
        errors = {s.name: error for s in steps if isinstance(error := self.results.get(s.name), Errored)}
        blamed = [name for name, error in errors.items() if error.code == BudgetError.code]
        if blamed or len(errors) == len(steps):
            blamed = blamed or list(errors)
            self.end = End("failed", error=errors[blamed[0]], blamed=blamed)
        if self.end or any(step.name not in self.results for step in steps):
            raise Waiting
        return [step.label for step in steps if step.name not in errors]

    def together(self, parts: Sequence[Callable[[], T]]) -> list[T]:
        """Run parts of a plan side by side, and go on only when all have their answers."""
        answers = []
        for part in parts:
            with suppress(Waiting):
                answers.append(part())
        if len(answers) < len(parts):
            raise Waiting
        return answers


class Waiting(Exception):
    """Nothing further can be planned yet."""
