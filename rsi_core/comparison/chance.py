"""Whether chance can explain that something happens more often, or less often, in the later of two batches.

This is Fisher's exact test, stratified by task. If nothing has changed, then any of a task's probes are as likely as
any others to be the ones in which it happened, whichever batch they belong to.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

# Above this variance, the normal distribution stands in for the exact one, which takes quadratic time.
_EXACT_UP_TO = 50


class Share(NamedTuple):
    times: int
    of: int


class Stratum(NamedTuple):
    """One task of one repository. Each side has at least one probe."""

    before: Share
    after: Share


class Chances(NamedTuple):
    """Of a rise, and of a fall, at least as large as the one that was seen."""

    rise: float
    fall: float


def chances(strata: Sequence[Stratum]) -> Chances:
    telling = [each for each in strata if 0 < _times(each) < _size(each)]
    seen = sum(each.after.times for each in telling)
    if (variance := sum(map(_variance, telling))) > _EXACT_UP_TO:
        normal = NormalDist(
            sum(_times(each) * each.after.of / _size(each) for each in telling), sqrt(variance)
        )
        return Chances(1 - normal.cdf(seen - 0.5), normal.cdf(seen + 0.5))
    sums = {0: 1.0}
    for stratum in telling:
        sums, so_far = defaultdict(float), sums
        for times, chance in _distribution(stratum).items():
            for total, earlier in so_far.items():
                sums[total + times] += earlier * chance
    return Chances(
        sum(chance for total, chance in sums.items() if total >= seen),
        sum(chance for total, chance in sums.items() if total <= seen),
    )


def _times(stratum: Stratum) -> int:
    return stratum.before.times + stratum.after.times


def _size(stratum: Stratum) -> int:
    return stratum.before.of + stratum.after.of


def _variance(stratum: Stratum) -> float:
    times, size = _times(stratum), _size(stratum)
    return stratum.before.of * stratum.after.of * times * (size - times) / (size**2 * (size - 1))


def _distribution(stratum: Stratum) -> dict[int, float]:
    """Of how many of the task's occurrences fall into the later batch."""
    times, before, after = _times(stratum), stratum.before.of, stratum.after.of
    ways, possible = comb(before + after, times), range(max(0, times - before), min(times, after) + 1)
    return {later: comb(after, later) * comb(before, times - later) / ways for later in possible}
