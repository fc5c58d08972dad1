"""What a trial of a given length can detect, computed exactly from the test's own boundary."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from rsi_core.trials.betting import wins_needed

POWER = 0.8

# The work grows with the square of the pairs. More of them would lower the answer by two points at most.
_MOST_PAIRS = 4000


def fewest_pairs() -> int:
    """No verdict is possible with fewer pairs, and with so few only if one side wins them all."""
    return wins_needed(0)


def detectable(pairs: int) -> float | None:
    """The smallest gain in pass rate, in whole points, that so many pairs call "better" 80% of the time.

    It assumes that the baseline passes each task half of the time. None means that not even a candidate which
    always passes is found that often; a verdict is still possible from `fewest_pairs()` on.
    """
    if pairs < 0:
        raise ValueError(f"A trial cannot plan {pairs} pairs.")
    pairs = min(pairs, _MOST_PAIRS)
    in_time = _untied_at_least(pairs)
    stops = [(wins, losses, chance * in_time[wins + losses]) for wins, losses, chance in _stops(pairs)]
    for points in range(1, 51):
        # Against that baseline half of the pairs tie whatever the gain, and the candidate wins the others at
        # its own pass rate. So a gain only reweighs each stop, by how much likelier it makes the way there.
        win, loss = 1 + points / 50, 1 - points / 50
        found = sum(chance * (win * loss ** (losses / wins)) ** wins for wins, losses, chance in stops)
        if found >= POWER:
            return points / 100
    return None


def _stops(untied: int) -> Iterator[tuple[int, int, float]]:
    """The wins and losses at which a trial can end as "better", with the chance of each for equal sides."""
    running = {0: 1.0}
    for played in range(1, untied + 1):
        following: defaultdict[int, float] = defaultdict(float)
        for wins, chance in running.items():
            following[wins] += chance / 2
            following[wins + 1] += chance / 2
        most = max(following)
        if most >= wins_needed(played - most):
            yield most, played - most, following.pop(most)
            del following[played - most]
        running = following


def _untied_at_least(pairs: int) -> list[float]:
    """For each number, the chance that at least so many of the pairs are not ties."""
    ways = accumulate(range(pairs), lambda count, ties: count * (pairs - ties) // (ties + 1), initial=1)
    outcomes = 1 << pairs
    return [count / outcomes for count in accumulate(ways)][::-1]
