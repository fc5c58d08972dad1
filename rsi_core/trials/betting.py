"""A sequential test of paired rollouts, which may be checked after every pair.

A gambler bets on the candidate in each pair, and another on the baseline. Without a real difference, either
has at most one chance in twenty of ever multiplying their money by twenty, so doing that is a verdict.
docs/explanation/statistics.md says for which suites this is proved, and for which it is computed or simulated.

A difference is the candidate's pass minus the baseline's: 1, 0 or -1. Give them in the order of
`schedule.task_at`, up to the first pair that has not finished: quick pairs are no fair sample. The test needs
neither the tasks nor the suite's size.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, inf, log
from typing import Literal

Verdict = Literal["better", "worse", "inconclusive"]

# The chance of a false "better". A false "worse" has as much again, and the interval can miss on both sides.
ERROR = 0.05
CONFIDENCE = 1 - 2 * ERROR
# The logarithm of what a gambler must multiply their money by.
GOAL = -log(ERROR)

# The money is split among purses, each of which stakes a fixed part of itself. The bold one suits the gains
# that a few dozen pairs can show. Alone it would lose money on any gain below 15 points, however long the trial.
_SHARE_BY_STAKE = {0.55: 0.95, 0.15: 0.05}


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    pairs: int
    difference: float
    interval: tuple[float, float]


def verdict_at(wins: int, losses: int) -> Verdict | None:
    """The verdict that these counts suffice for. The first one stands, so ask after every pair."""
    if max(wins, losses) < wins_needed(min(wins, losses)):
        return None
    return "better" if wins > losses else "worse"


def stop_at(differences: Sequence[int]) -> int | None:
    """The length of the first prefix that suffices for a verdict."""
    wins = losses = 0
    for pairs, difference in enumerate(differences, 1):
        if difference == 1:
            wins += 1
        elif difference == -1:
            losses += 1
        elif difference != 0:
            raise ValueError(f"The difference of pair {pairs} must be 1, 0 or -1, not {difference!r}.")
        if verdict_at(wins, losses):
            return pairs
    return None


def decide(differences: Sequence[int]) -> Verdict | None:
    """The verdict at the first prefix that suffices, which later pairs cannot change. None means go on."""
    stop = stop_at(differences)
    if stop is None:
        return None
    return "better" if differences[stop - 1] == 1 else "worse"


def conclude(differences: Sequence[int]) -> Conclusion:
    """What the pairs up to the stop show. The interval excludes 0 exactly when there is a verdict.

    An end can lie very near 0, so take care that rounding for display does not move it there.
    """
    used = differences[: stop_at(differences)]
    if not used:
        return Conclusion("inconclusive", 0, 0.0, (-1.0, 1.0))
    ends = interval(used.count(1), used.count(-1), len(used))
    return Conclusion(decide(used) or "inconclusive", len(used), sum(used) / len(used), ends)


def interval(wins: int, losses: int, pairs: int) -> tuple[float, float]:
    """The differences that these counts do not refute."""
    ties, mean = pairs - wins - losses, (wins - losses) / pairs
    low = _lower_end({1: wins, 0: ties, -1: losses}, mean)
    return low, 0.0 - _lower_end({1: losses, 0: ties, -1: wins}, -mean)


def pairs_to_better(wins: int, losses: int, pairs: int) -> float:
    """How many more pairs like those so far it would take."""
    growths = {
        share: wins * log(1 + stake) + losses * log(1 - stake) for stake, share in _SHARE_BY_STAKE.items()
    }
    needed = [pairs * (GOAL - log(share)) / growth for share, growth in growths.items() if growth > 0]
    return min(needed, default=inf) - pairs


@cache
def wins_needed(losses: int) -> int:
    """How many pairs one side must win for a verdict, having lost so many. Ties do not count."""
    return bisect_left(range(2 * losses + 20), True, key=lambda wins: _refutes({1: wins, -1: losses}, 0.0))


def _refutes(counts: Mapping[int, int], claim: float) -> bool:
    """Whether bets at odds that are fair if the true difference is `claim` show it to be greater."""
    purses = [
        log(share)
        + sum(
            counts.get(difference, 0) * log(1 + stake * (difference - claim) / (1 + claim))
            for difference in (1, 0, -1)
        )
        for stake, share in _SHARE_BY_STAKE.items()
    ]
    # The first test keeps `exp` in the second from overflowing.
    return max(purses) > GOAL or sum(map(exp, purses)) > 1 / ERROR


def _lower_end(counts: Mapping[int, int], mean: float) -> float:
    # The verdict's own test picks the side of 0, so that rounding cannot make the interval contradict the verdict.
    refuted, kept = (0.0, mean) if _refutes(counts, 0.0) else (-1.0, min(mean, 0.0))
    while kept - refuted > 1e-9:
        middle = (refuted + kept) / 2
        if _refutes(counts, middle):
            refuted = middle
        else:
            kept = middle
    return kept if refuted > -1 else -1.0
