"""The screening as a stage of a plan: rounds of rollouts, each drawn from the results of those before it."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from rsi_core.harness.parts import Part
from rsi_core.metering.cost import in_one_unit
from rsi_core.pruning import screening
from rsi_core.pruning.screening import Draw, Effect, Outcome
from rsi_core.record import Record
from rsi_core.runs.board import Board
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Probed, Result, SeriesStep, Step
from rsi_core.text import count
from rsi_core.trials import schedule, series

# If no greater share of the rollouts passes, leaving a part out cannot lower it visibly.
_ALMOST_NOTHING = 0.1
# How many rollouts of the whole harness tell a suite that nothing passes from a harness that needs many of its parts.
_OF_THE_WHOLE = 20


class Screening(Record):
    """The parts to measure. A draw names a part by its index here."""

    parts: list[Part]
    # How many the run's suite has.
    tasks: int
    rollouts: int
    seed: int


class WeighStep(Step):
    screening: Screening
    # How many rollouts the earlier rounds had.
    spent: int = 0


class ScreenStep(SeriesStep):
    # The name of the step that drew it.
    drawn_by: str
    draw: Draw


class Measured(Record):
    # One for each of the screening's parts. There are none if almost no rollout passed.
    effects: list[Effect]
    spent: int


class Weighed(Result):
    """The next round, or else the end of the screening."""

    draws: list[Draw] = []
    measured: Measured | None = None

    def phrase(self) -> str:
        return "measured the parts" if self.measured else f"drew {count(len(self.draws), 'rollout')}"


def screen(board: Board, asked: Screening) -> Measured:
    """Keep the run's slots busy, and go on only when the last round has been weighed."""
    number, spent = 1, 0
    while True:
        label = f"round{number}"
        step = WeighStep(kind="weigh", label=label, screening=asked, spent=spent)
        weighed = board.require(step).expect(Weighed)
        if weighed.measured:
            return weighed.measured
        series.play(board, label, len(weighed.draws), partial(_rollout, step, weighed.draws))
        number, spent = number + 1, spent + len(weighed.draws)


def _rollout(step: WeighStep, draws: Sequence[Draw], index: int) -> ScreenStep:
    return ScreenStep(kind="screen", task=draws[index].task, drawn_by=step.name, draw=draws[index])


def scored(results: Results) -> list[tuple[ScreenStep, Probed]]:
    """The screening's rollouts that have a result. Pass all of a run's results."""
    return [(step, result) for step, result in series.scored(results) if isinstance(step, ScreenStep)]


def measured(results: Results) -> Measured | None:
    """None until the screening has ended."""
    return next(
        (each.measured for each in results.values() if isinstance(each, Weighed) and each.measured), None
    )


def weigh(step: WeighStep, results: Results) -> Weighed:
    """The answer to a step, from all of the run's results. It can take a second, so no plan calls it."""
    asked = step.screening
    parts, tasks, left = len(asked.parts), asked.tasks, asked.rollouts - step.spent
    outcomes = _outcomes(scored(results))
    whole = [each for each in outcomes if not each.draw.left_out]
    is_blind = bool(outcomes) and _hardly_pass(outcomes) and _hardly_pass(whole)
    if is_blind and (size := min(left, _OF_THE_WHOLE - len(whole))) > 0:
        number = 1 + max(each.draw.round for each in outcomes)
        order = (schedule.task_at(tasks, asked.seed, len(outcomes) + index) for index in range(size))
        return Weighed(draws=[Draw(task=task, left_out=(), round=number) for task in order])
    if left > 0 and not is_blind:
        end = next(end for end in accumulate(screening.round_sizes(asked.rollouts)) if end > step.spent)
        return Weighed(draws=screening.draw(parts, tasks, outcomes, end - step.spent, asked.seed))
    effects = [] if is_blind else screening.effects(parts, outcomes)
    return Weighed(measured=Measured(effects=effects, spent=step.spent))


def _outcomes(done: Sequence[tuple[ScreenStep, Probed]]) -> list[Outcome]:
    amounts = in_one_unit([result.cost for _, result in done])
    return [
        Outcome(step.draw, result.status == "passed", amount)
        for (step, result), amount in zip(done, amounts, strict=True)
    ]


def _hardly_pass(outcomes: Sequence[Outcome]) -> bool:
    return sum(each.passed for each in outcomes) <= _ALMOST_NOTHING * len(outcomes)
