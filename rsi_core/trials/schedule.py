"""The order in which a trial takes a suite's tasks."""

from functools import lru_cache
from hashlib import sha256


def order(tasks: int, seed: int, pairs: int) -> list[int]:
    """The task of each planned pair, shuffled anew for each pass, and a prefix of any longer order.

    The verdict's validity rests on the shuffle, so draw the seed at random for each trial.
    """
    if tasks < 1:
        raise ValueError(f"A trial needs at least one task, not {tasks}.")
    if pairs < 0:
        raise ValueError(f"A trial cannot plan {pairs} pairs.")
    return [task_at(tasks, seed, index) for index in range(pairs)]


def task_at(tasks: int, seed: int, index: int) -> int:
    """One item of `order`."""
    return _shuffled(tasks, seed, index // tasks)[index % tasks]


@lru_cache(maxsize=64)
def _shuffled(tasks: int, seed: int, lap: int) -> list[int]:
    # A recorded seed must keep its order, which random.shuffle does not promise across Python versions.
    return sorted(range(tasks), key=lambda task: sha256(f"{seed} {lap} {task}".encode()).digest())
