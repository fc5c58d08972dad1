"""Measure all the parts of a harness at once, from rollouts that each leave out a random set of them.

Parts and tasks are indices from 0. Screening only proposes a lean harness: a trial on fresh rollouts makes the claim.
docs/explanation/statistics.md has the method and its error rates.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import hypot, inf, log, sqrt
from operator import mul
from random import Random
from statistics import fmean
from typing import NamedTuple

from rsi_core.record import Record

_ROUNDS, _SMALLEST_ROUND = 5, 10
# How often a part is left out: in the first round, while it is in doubt, and once it is clearly needed.
_AT_FIRST, _IN_DOUBT, _WHEN_CLEAR = 0.35, 0.4, 0.1
# In standard errors: the gain that keeps a part, an effect that is clear, and half of a 90% interval.
_KEEPS, _CLEAR, _REACH = 1.0, 2.5, 1.645
# A task's usual result is drawn towards the mean, as if it had so many more rollouts with that result.
_SHRINKAGE = 1
# Added to the sum of the squared residuals, so that a few rollouts that agree do not look certain.
_PRIOR_SQUARES = 0.5
# Each task counts as having passed and failed so often already, so that none is ever given up.
_PRIOR_RESULTS = 0.3
# A fit ends after so many corrections, or once none is larger than this part of a standard error.
_MOST_FITS, _CLOSE_ENOUGH = 40, 0.2


class Draw(Record):
    """One rollout to make."""

    task: int
    left_out: tuple[int, ...]
    round: int = 0
    # Above 1 for a task that its round takes less often than others.
    weight: float = 1


class Outcome(NamedTuple):
    draw: Draw
    passed: bool
    cost: float | None


class Effect(Record):
    # What the part adds to the pass rate, with a 90% interval.
    effect: float
    interval: tuple[float, float]
    # Whether it may well add passes, or saves.
    needed: bool
    # Whether rollouts clearly cost more without it.
    saves: bool = False


class _Slope(NamedTuple):
    size: float
    error: float

    @property
    def score(self) -> float:
        return self.size / self.error

    def at(self, errors: float) -> float:
        """The difference of pass rates that lies so many standard errors away."""
        return min(max(self.size + errors * self.error if errors else self.size, -1), 1)


def fewest_rollouts(parts: int) -> int:
    """With fewer, even a part that decides every task could be mistaken for another."""
    return max(12, 2 * parts)


def round_sizes(rollouts: int) -> list[int]:
    rounds = max(1, min(_ROUNDS, rollouts // _SMALLEST_ROUND))
    return [(rollouts + number) // rounds for number in range(rounds)]


def draw(parts: int, tasks: int, outcomes: Sequence[Outcome], size: int, seed: int) -> list[Draw]:
    """The next round. It spends its rollouts on the parts that are in doubt, and on the tasks that can tell."""
    number = 1 + max((each.draw.round for each in outcomes), default=-1)
    random = Random(f"{seed} {number}")
    shares = (
        [_share(slope) for slope in _on_passes(parts, outcomes).slopes()] if outcomes else [_AT_FIRST] * parts
    )
    absences = [set(random.sample(range(size), round(share * size))) for share in shares]
    variances = _variances(tasks, outcomes)
    usual = fmean(variances)
    return [
        Draw(
            task=task,
            left_out=tuple(part for part, absent in enumerate(absences) if index in absent),
            round=number,
            weight=usual / variances[task],
        )
        for index, task in enumerate(_in_proportion(variances, size, random))
    ]


def _share(slope: _Slope) -> float:
    """A part that is clearly needed mostly stays in, so that failures point to the doubtful ones."""
    clarity = min(max((slope.score - _KEEPS) / _CLEAR, 0), 1)
    return _IN_DOUBT + clarity * (_WHEN_CLEAR - _IN_DOUBT)


def _variances(tasks: int, outcomes: Sequence[Outcome]) -> list[float]:
    """A task that always passes, or always fails, says nothing about any part."""
    seen = _grouped([each.passed for each in outcomes], [each.draw.task for each in outcomes])
    rates = [
        (sum(seen[task]) + _PRIOR_RESULTS) / (len(seen[task]) + 2 * _PRIOR_RESULTS) for task in range(tasks)
    ]
    return [rate * (1 - rate) for rate in rates]


def _in_proportion(weights: Sequence[float], size: int, random: Random) -> list[int]:
    """Systematic sampling: each index comes within one of its share, in a random order."""
    order, start = random.sample(range(len(weights)), len(weights)), random.random()
    *ends, total = accumulate(weights[index] for index in order)
    return random.sample(
        [order[bisect_right(ends, (start + each) * total / size)] for each in range(size)], size
    )


def effects(parts: int, outcomes: Sequence[Outcome]) -> list[Effect]:
    passes = _on_passes(parts, outcomes)
    costs = _Fit(parts, [(each.draw, log(each.cost)) for each in outcomes if each.cost])
    over_suite = passes.weighted([each.draw.weight for each in outcomes])
    return [
        Effect(
            effect=gain.at(0),
            interval=(gain.at(-_REACH), gain.at(_REACH)),
            # Errors can take all the rollouts that had a part, or all that lacked it.
            needed=evidence.score > _KEEPS or evidence.error == inf or cost.score < -_CLEAR,
            saves=cost.score < -_CLEAR,
        )
        for gain, evidence, cost in zip(over_suite, passes.slopes(), costs.slopes(), strict=True)
    ]


def _on_passes(parts: int, outcomes: Sequence[Outcome]) -> "_Fit":
    return _Fit(parts, [(each.draw, float(each.passed)) for each in outcomes])


class _Fit:
    """What each part adds to a result, allowing for the round, the task and the parts whose effect is clear.

    A regression on all parts would need more rollouts than there are parts, and most have no effect to allow for.
    """

    def __init__(self, parts: int, results: Sequence[tuple[Draw, float]]) -> None:
        rounds, tasks = [each.round for each, _ in results], [each.task for each, _ in results]
        absent = [set(each.left_out) for each, _ in results]
        self._columns = [
            _centred([float(part not in each) for each in absent], rounds) for part in range(parts)
        ]
        self._spreads = [_dot(column, column) for column in self._columns]
        self._freedom = len(results) - len(set(rounds))
        self._clear: dict[int, float] = {}
        values = _centred([value for _, value in results], rounds)
        self._residuals = _beyond_usual(values, tasks)
        for _ in range(_MOST_FITS):
            if (furthest := self._furthest()) is None:
                break
            part, size = furthest
            change, self._clear[part] = size - self._clear.get(part, 0), size
            values = [
                value - change * present for value, present in zip(values, self._columns[part], strict=True)
            ]
            self._residuals = _beyond_usual(values, tasks)

    def _furthest(self) -> tuple[int, float] | None:
        """The clear part whose effect is furthest from what has been allowed for, and that effect."""
        gaps = [
            (abs(slope.size - self._clear.get(part, 0)) / slope.error, part, slope.size)
            for part, slope in enumerate(self.slopes())
            if part in self._clear or abs(slope.score) > _CLEAR
        ]
        return max(gaps)[1:] if gaps and max(gaps)[0] > _CLOSE_ENOUGH else None

    def slopes(self) -> list[_Slope]:
        return self._slopes(self._residuals)

    def weighted(self, weights: Sequence[float]) -> list[_Slope]:
        """A few rollouts can weigh much, so each error also allows for how far those at hand scatter."""
        rest = list(map(mul, self._residuals, weights))
        return [
            _Slope(size, max(error, hypot(*map(mul, column, rest)) / (spread or 1)))
            for (size, error), column, spread in zip(
                self._slopes(rest), self._columns, self._spreads, strict=True
            )
        ]

    def _slopes(self, rest: Sequence[float]) -> list[_Slope]:
        variance = (_dot(rest, rest) + _PRIOR_SQUARES) / max(1, self._freedom - len(self._clear))
        return [
            _Slope(self._clear.get(part, 0) + _dot(column, rest) / spread, sqrt(variance / spread))
            if spread
            else _Slope(0, inf)
            for part, (column, spread) in enumerate(zip(self._columns, self._spreads, strict=True))
        ]


def _grouped(values: Sequence[float], groups: Sequence[int]) -> dict[int, list[float]]:
    found = defaultdict(list)
    for value, group in zip(values, groups, strict=True):
        found[group].append(value)
    return found


def _centred(values: Sequence[float], rounds: Sequence[int]) -> list[float]:
    """Rounds leave parts out at different rates, so only the rollouts of one round compare."""
    means = {number: fmean(own) for number, own in _grouped(values, rounds).items()}
    return [value - means[number] for value, number in zip(values, rounds, strict=True)]


def _beyond_usual(values: Sequence[float], tasks: Sequence[int]) -> list[float]:
    """Each value, less what the other rollouts of its task suggest."""
    sums = {task: (sum(own), len(own) - 1 + _SHRINKAGE) for task, own in _grouped(values, tasks).items()}
    return [
        value - (sums[task][0] - value) / sums[task][1] for value, task in zip(values, tasks, strict=True)
    ]


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return float(sum(map(mul, left, right)))
