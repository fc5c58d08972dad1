"""How often the interval of `rsi suite run` holds the suite's true pass rate. Everything is seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, lgamma, log
from random import Random
from statistics import fmean

from benchmarks.verdicts import check
from rsi_core.trials import betting, scoring

RUNS = 2000
SIZES = (*range(1, 61), 100, 150, 200, 400, 1000, 2000)


def uneven(random: Random) -> float:
    return 1 / (1 + exp(-random.gauss(0.6, 3)))


@dataclass(frozen=True)
class Case:
    name: str
    tasks: int
    repeats: int
    # Draws a task's chance of passing.
    chance: Callable[[Random], float] = uneven
    # The chance that a rollout is lost to errors, given its task's chance of passing.
    lost: Callable[[float], float] = lambda _chance: 0


CASES = [
    Case("Uneven", 40, 1),
    Case("Uneven", 40, 5),
    Case("Uneven", 3, 20),
    Case("From 30% to 70%", 40, 5, lambda random: random.uniform(0.3, 0.7)),
    Case("From 90% to 100%", 20, 3, lambda random: random.uniform(0.9, 1)),
    Case("Uneven, a fifth lost", 40, 3, lost=lambda _: 0.2),
    Case("Uneven, hard tasks mostly lost", 40, 3, lost=lambda chance: 0.8 if chance < 0.1 else 0),
]


def simulate(case: Case) -> tuple[float, float]:
    """The share of intervals that hold the truth, and their mean width."""
    random, held, widths = Random(f"{case.name} {case.tasks} {case.repeats}"), [], []
    for _ in range(RUNS):
        chances, tasks = [case.chance(random) for _ in range(case.tasks)], []
        for chance in chances:
            rollouts = sum(random.random() >= case.lost(chance) for _ in range(case.repeats))
            tasks.append(scoring.Passes(sum(random.random() < chance for _ in range(rollouts)), rollouts))
        low, high = scoring.interval(tasks)
        held.append(low <= fmean(chances) <= high)
        widths.append(high - low)
    return fmean(held), fmean(widths)


def lowest_for_equal_tasks(rollouts: int) -> float:
    """The exact coverage at the worst true rate from 0.5% to 99.5%. Equal tasks vary most for their mean."""
    ends = [scoring.interval([scoring.Passes(passed, rollouts)]) for passed in range(rollouts + 1)]

    def chance(passed: int, rate: float) -> float:
        ways = lgamma(rollouts + 1) - lgamma(passed + 1) - lgamma(rollouts - passed + 1)
        return exp(ways + passed * log(rate) + (rollouts - passed) * log(1 - rate))

    return min(
        sum(chance(passed, rate) for passed, (low, high) in enumerate(ends) if low <= rate <= high)
        for rate in (step / 200 for step in range(1, 200))
    )


def measure(rounds: int) -> bool:
    print(f"{RUNS:,} runs a case\n{'':32}tasks  repeats  covered  width")
    found = [simulate(case) for case in CASES]
    for case, (covered, width) in zip(CASES, found, strict=True):
        print(f"{case.name:32}{case.tasks:5}{case.repeats:9}{covered:9.1%}{100 * width:7.0f}")
    lowest = {"simulated": min(found)[0], "for equal tasks": min(map(lowest_for_equal_tasks, SIZES))}
    met = [
        check(f"The lowest coverage {how}", value, ".2%", at_least=betting.CONFIDENCE)
        for how, value in lowest.items()
    ]
    return all(met)
