"""The search as a stage of a plan: rounds of rollouts and editors, each decided from the results of those before it."""

from functools import partial

from rsi_core.errors import BatchCapTooLow, DailyCapTooLow, DollarCapTooLow, MonthlyCapTooLow, TimeCapTooLow
from rsi_core.evolution.records import Decided
from rsi_core.runs.amending import AmendStep
from rsi_core.runs.board import Board, End, Waiting
from rsi_core.runs.steps import Errored, SeriesStep, Step
from rsi_core.search import state
from rsi_core.search.state import Edits
from rsi_core.trials import series
from rsi_core.wire.views import Outcome

_ENDED_BY_CAP: dict[str, Outcome] = {
    DollarCapTooLow.code: "aborted_budget",
    BatchCapTooLow.code: "aborted_budget",
    MonthlyCapTooLow.code: "aborted_budget",
    DailyCapTooLow.code: "aborted_budget",
    TimeCapTooLow.code: "aborted_timeout",
}


class DecideStep(Step):
    # The round that it plans.
    round: int


class TrainStep(SeriesStep):
    """A rollout on a training task."""

    # Its number in the search.
    rollout: int
    edits: Edits = ()


def decision(number: int) -> DecideStep:
    return DecideStep(kind="decide", label=f"round{number}", round=number)


def search(board: Board) -> state.End:
    """Keep the run's slots busy, and go on only when the search has ended."""
    made = (step.round for step in board.results.steps.values() if isinstance(step, DecideStep))
    step = decision(max(made, default=1))
    if isinstance(error := board.results.get(step.name), Errored) and error.code in _ENDED_BY_CAP:
        board.end = End(_ENDED_BY_CAP[error.code], error=error, blamed=[step.name])
        raise Waiting
    decided = board.require(step).expect(Decided)
    _put_away_earlier(board, step, decided)
    if decided.end:
        return decided.end
    board.run(decided.editors)
    series.play(board, step.label, len(decided.rollouts), partial(_rollout, decided))
    if decided.editors:
        board.wait(decided.editors)
    board.run([decision(step.round + 1)])
    raise Waiting


def _put_away_earlier(board: Board, present: DecideStep, decided: Decided) -> None:
    """A decision sums up all earlier rounds, so the plan never reads those again."""
    own = {step.name for step in (present, *decided.editors)}
    board.tallied += [
        name
        for name, step in board.results.steps.items()
        if (isinstance(step, DecideStep | AmendStep) and name not in own)
        or (isinstance(step, TrainStep) and step.series != present.label)
    ]
    board.series = {label: tally for label, tally in board.series.items() if label == present.label}


def _rollout(decided: Decided, index: int) -> TrainStep:
    wanted = decided.rollouts[index]
    return TrainStep(kind="train", task=wanted.task, rollout=wanted.id, edits=wanted.edits)
