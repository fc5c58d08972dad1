"""How often screening keeps the parts that matter, and how many of the others it cuts. Everything is seeded."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, prod
from random import Random
from statistics import fmean

from benchmarks.verdicts import check
from rsi_core.pruning import screening
from rsi_core.pruning.screening import Effect, Outcome

RUNS, FEWER = 500, 100


@dataclass(frozen=True)
class Padded:
    """A harness whose first parts matter."""

    parts: int = 30
    matter: int = 3
    tasks: int = 40
    # The mean and the deviation of the tasks' log odds with the whole harness.
    odds: tuple[float, float] = (2, 2)
    # How likely a task is to need a part that matters, and what lacking it multiplies its chance and its cost by.
    need: float = 0.3
    chance: float = 0.25
    cost: float = 1
    rollouts: int = 400


def screened(world: Padded, runs: int) -> Iterator[tuple[list[Effect], list[float]]]:
    """Each run's findings, and what each part that matters truly adds to the whole harness."""
    random = Random(repr(world))
    for _ in range(runs):
        chances = [1 / (1 + exp(-random.gauss(*world.odds))) for _ in range(world.tasks)]
        needs = [[part for part in range(world.matter) if random.random() < world.need] for _ in chances]
        scales = [exp(random.gauss(0, 0.5)) for _ in chances]
        seed, outcomes = random.getrandbits(31), []
        for size in screening.round_sizes(world.rollouts):
            for draw in screening.draw(world.parts, world.tasks, outcomes, size, seed):
                lacks = sum(part in draw.left_out for part in needs[draw.task])
                passed = random.random() < chances[draw.task] * world.chance**lacks
                cost = prod([scales[draw.task], world.cost**lacks, exp(random.gauss(0, 0.4))])
                outcomes.append(Outcome(draw, passed, cost))
        truths = [
            fmean(
                chance * (1 - world.chance) * (part in own)
                for chance, own in zip(chances, needs, strict=True)
            )
            for part in range(world.matter)
        ]
        yield screening.effects(world.parts, outcomes), truths


def case(name: str, world: Padded, runs: int) -> tuple[float, float]:
    """The shares of the runs that keep all parts that matter, and of the other parts that are cut."""
    found = list(screened(world, runs))
    matter = [pair for effects, truths in found for pair in zip(effects, truths, strict=False)]
    others = [each for effects, _ in found for each in effects[world.matter :]]
    kept = fmean(all(each.needed for each in effects[: world.matter]) for effects, _ in found)
    cut = fmean(not each.needed for each in others)
    print(
        f"{name}: all kept in {kept:.0%} of runs, each in {fmean(each.needed for each, _ in matter):.0%}, "
        f"and {cut:.0%} of the others cut; intervals hold the truth for "
        f"{fmean(each.interval[0] <= truth <= each.interval[1] for each, truth in matter):.0%} and "
        f"{fmean(each.interval[0] <= 0 <= each.interval[1] for each in others):.0%}"
    )
    return kept, cut


OTHERS = {
    "200 rollouts": Padded(rollouts=200),
    "100 parts": Padded(parts=100),
    "10 parts that matter": Padded(matter=10),
    "uneven tasks": Padded(odds=(0.6, 3)),
    "parts that only 1 task in 10 needs": Padded(need=0.1),
    "parts whose lack doubles the cost and fails nothing": Padded(chance=1, cost=2),
    "1 of 8 parts that every task needs, in 30 rollouts": Padded(8, 1, 8, (0, 1), 1, 0, rollouts=30),
}


def measure(rounds: int) -> bool:
    print(f"{RUNS} runs for the targets, and {FEWER} for each other case")
    kept, cut = case("3 of 30 parts matter", Padded(), RUNS)
    for name, world in OTHERS.items():
        case(name, world, FEWER)
    met = [
        check("runs that keep all 3 parts that matter", kept, ".1%", at_least=0.9),
        check("the other parts that are cut", cut, ".1%", at_least=0.8),
    ]
    return all(met)
