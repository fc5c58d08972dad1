"""One harness's pass rate on a suite, with an interval. docs/explanation/statistics.md has its coverage."""

from collections.abc import Sequence
from math import expm1, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from rsi_core.trials.betting import ERROR

_Z = NormalDist().inv_cdf(1 - ERROR)
_FEWEST_COSTS = 5


class Passes(NamedTuple):
    """Of one task."""

    passed: int
    rollouts: int


def pass_rate(tasks: Sequence[Passes]) -> float:
    """Each task with a result has the same weight, however many of its rollouts were lost to errors."""
    return fmean(task.passed / task.rollouts for task in tasks if task.rollouts)


def interval(tasks: Sequence[Passes]) -> tuple[float, float]:
    """Wilson's, with a continuity correction. A task without a result may have any pass rate."""
    counts = [task.rollouts for task in tasks if task.rollouts]
    # The number of rollouts that would be as precise, if all tasks had equally many.
    size, rate = len(counts) ** 2 / sum(1 / each for each in counts), pass_rate(tasks)
    low, high = _lower_end(rate, size), 1 - _lower_end(1 - rate, size)
    known = len(counts) / len(tasks)
    return known * low, 1 - known * (1 - high)


def cost_interval(costs: Sequence[float]) -> tuple[float, float] | None:
    """Student's, around the mean of the tasks' costs, with Wallace's quantile. None for too few tasks."""
    if (tasks := len(costs)) < _FEWEST_COSTS:
        return None
    quantile = sqrt((tasks - 1) * expm1(_Z**2 * (tasks - 2.5) / (tasks - 2) ** 2))
    mean, spread = fmean(costs), quantile * stdev(costs) / sqrt(tasks)
    return max(0.0, mean - spread), mean + spread


def _lower_end(rate: float, size: float) -> float:
    if (rate := rate - 1 / (2 * size)) <= 0:
        return 0.0
    spread = _Z * sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2)
    return max(0.0, (rate + _Z**2 / (2 * size) - spread) / (1 + _Z**2 / size))
