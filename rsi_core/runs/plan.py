"""The plan of a run: a pure function from the results so far to the steps that can start, or to its end."""

from collections.abc import Mapping
from contextlib import suppress

from rsi_core.forecast.views import FORECAST
from rsi_core.runs.board import Board, SeriesTally, Tally, Waiting
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Step
from rsi_core.runs.submission import Submission
from rsi_core.settings.schema import Settings


def plan(
    submission: Submission,
    settings: Settings,
    results: Results,
    tallies: Mapping[str, Tally] | None = None,
    series: Mapping[str, SeriesTally] | None = None,
    width: int | None = None,
) -> Board:
    board = Board(results, dict(tallies or {}), dict(series or {}))
    board.width, board.on_free_slots = width or settings.fixed_width, submission.uses_free_slots(settings)
    with suppress(Waiting):
        if submission.forecast:
            _forecast(board, submission)
        board.end = submission.plan(board, settings)
    return board


def _forecast(board: Board, submission: Submission) -> None:
    """The forecast comes first, except that a remote's settings are known only once it has been fetched."""
    if submission.source.type == "remote":
        board.require(Step(kind="snapshot"))
    if submission.traits.needs_model:
        board.require(Step(kind=FORECAST))
    else:
        board.result(Step(kind=FORECAST))
