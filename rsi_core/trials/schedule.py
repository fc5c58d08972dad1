"""The order in which a trial takes a suite's tasks."""

from hashlib import sha256


def order(tasks: int, seed: int, pairs: int) -> list[int]:
    """The task of each planned pair, shuffled anew for each pass, and a prefix of any longer order.

    The verdict's validity rests on the shuffle, so draw the seed at random for each trial.
    """
    if tasks < 1:
        raise ValueError(f"A trial needs at least one task, not {tasks}.")
    if pairs < 0:
        raise ValueError(f"A trial cannot plan {pairs} pairs.")
    planned: list[int] = []
    while len(planned) < pairs:
        planned += _shuffled(tasks, seed, len(planned) // tasks)
    return planned[:pairs]


def _shuffled(tasks: int, seed: int, lap: int) -> list[int]:
    # A recorded seed must keep its order, which random.shuffle does not promise across Python versions.
    return sorted(range(tasks), key=lambda task: sha256(f"{seed} {lap} {task}".encode()).digest())
