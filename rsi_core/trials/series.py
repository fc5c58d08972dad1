"""A series: a fixed number of rollouts that are not pairs, each of one surface on one of a suite's tasks."""

from collections.abc import Callable, Mapping
from itertools import chain

from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.runs.board import Board, End, SeriesTally, Waiting
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Errored, Probed, Result, SeriesStep

_TOLERATED = 2


def are_too_many(lost: int, begun: int) -> bool:
    """Whether so many rollouts or pairs errored at every try that the run fails."""
    return lost > max(_TOLERATED, begun // 4)


def play(board: Board, label: str, size: int, step_at: Callable[[int], SeriesStep]) -> None:
    """Keep as many rollouts going as the run may, and go on only when all `size` have ended.

    `step_at` makes the step for an index from 0, and is asked only for those under way. The step gets its label here.
    Ended rollouts leave `board.results` and `job.results`: pass all of a run's results to `scored` to read them.
    """
    before = board.series.get(label, SeriesTally())
    begun, lost, error = before.begun, dict(before.lost), before.error
    under_way: list[int] = []
    for index in chain(before.under_way, range(before.begun, size)):
        if index >= before.begun and len(under_way) >= board.width:
            break
        begun = max(begun, index + 1)
        tries = _tries(step_at(index), label, index, board.results)
        if (result := board.results.get(tries[-1].name)) is None:
            under_way.append(index)
            board.run(tries[-1:])
            continue
        board.tallied += [step.name for step in tries]
        if isinstance(result, Errored):
            lost[index], error = tries[-1].name, result
    board.series[label] = SeriesTally(begun=begun, under_way=under_way, lost=lost, error=error)
    if are_too_many(len(lost), begun) or 0 < size == len(lost):
        board.end = End("failed", error=error, blamed=list(lost.values()))
    if board.end or under_way:
        raise Waiting


def _tries(step: SeriesStep, label: str, index: int, results: Mapping[str, Result]) -> list[SeriesStep]:
    """An errored rollout is repeated. Only the last try counts."""
    stem, tries = f"{label}-rollout{index + 1}" if label else f"rollout{index + 1}", []
    for repeat in range(MAX_ATTEMPTS):
        own = {"label": f"{stem}r{repeat}" if repeat else stem, "series": label, "index": index}
        tries.append(step.model_copy(update=own))
        if not isinstance(results.get(tries[-1].name), Errored):
            break
    return tries


def scored(results: Results, label: str | None = None) -> list[tuple[SeriesStep, Probed]]:
    """The rollouts that have a result, of one series or of all, in the order in which they were planned."""
    found = [
        (step, result)
        for name, step in results.steps.items()
        if isinstance(step, SeriesStep)
        and label in (None, step.series)
        and isinstance(result := results[name], Probed)
    ]
    # A repeat is planned later than its place, and when depends on the order in which rollouts end.
    order = {series: at for at, series in enumerate(dict.fromkeys(step.series for step, _ in found))}
    return sorted(found, key=lambda each: (order[each[0].series], each[0].index))
