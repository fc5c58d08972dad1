"""The order in which a trial takes a suite's tasks, and how far it runs ahead."""

from functools import lru_cache
from hashlib import sha256


def task_at(tasks: int, seed: int, index: int) -> int:
    """The task of the pair at `index`. The tasks are shuffled anew for each pass.

    The verdict's validity rests on the shuffle, so draw the seed at random for each trial.
    """
    return _shuffled(tasks, seed, index // tasks)[index % tasks]


def most_ahead(counted: int) -> int:
    """How many pairs a trial on free slots may begin beyond those that it has counted. A verdict wastes them."""
    return max(10, counted // 2)


@lru_cache(maxsize=64)
def _shuffled(tasks: int, seed: int, lap: int) -> list[int]:
    # A recorded seed must keep its order, which random.shuffle does not promise across Python versions.
    return sorted(range(tasks), key=lambda task: sha256(f"{seed} {lap} {task}".encode()).digest())
