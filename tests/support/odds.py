"""The exact chance that a trial ends as "better", over every shuffle and every outcome."""

from collections import defaultdict
from typing import NamedTuple

from rsi_core.trials.betting import wins_needed
from rsi_core.trials.schedule import task_at


class Kind(NamedTuple):
    """So many tasks, in whose pairs the candidate wins and loses with these chances."""

    tasks: int
    win: float
    loss: float


NO_TASKS = Kind(0, 0, 0)


def order(tasks: int, seed: int, pairs: int) -> list[int]:
    return [task_at(tasks, seed, index) for index in range(pairs)]


def chance_of_better(pairs: int, first: Kind, second: Kind = NO_TASKS) -> float:
    size, better = first.tasks + second.tasks, 0.0
    # By wins, losses, and the tasks of the first kind that this pass has yet to take.
    running = {(0, 0, 0): 1.0}
    for pair in range(pairs):
        left = size - pair % size
        following: defaultdict[tuple[int, int, int], float] = defaultdict(float)
        for (wins, losses, unused), chance in running.items():
            firsts = first.tasks if left == size else unused
            for kind, count, after in (first, firsts, firsts - 1), (second, left - firsts, firsts):
                drawn = chance * count / left
                if won := drawn * kind.win:
                    if wins + 1 >= wins_needed(losses):
                        better += won
                    else:
                        following[wins + 1, losses, after] += won
                if (lost := drawn * kind.loss) and losses + 1 < wins_needed(wins):
                    following[wins, losses + 1, after] += lost
                if (tied := drawn * (1 - (kind.win + kind.loss))) > 0:
                    following[wins, losses, after] += tied
        running = following
    return better


def cancelling(helped: int, harmed: int, strength: float, *, ties: bool) -> tuple[Kind, Kind]:
    """Gains and losses that add up to nothing. At strength 1, the rarer kind of task always goes one way.

    With `ties`, a pair ties unless it goes its task's way. Without, it never does.
    """
    total = strength * min(helped, harmed)
    gain, harm = total / helped, total / harmed
    if ties:
        return Kind(helped, gain, 0), Kind(harmed, 0, harm)
    win, loss = (1 + gain) / 2, (1 + harm) / 2
    return Kind(helped, win, 1 - win), Kind(harmed, 1 - loss, loss)
