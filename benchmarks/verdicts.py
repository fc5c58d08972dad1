"""How often a trial's verdict is right. Everything is seeded or exact, so more rounds would add nothing."""

from collections.abc import Callable
from itertools import product
from random import Random
from statistics import fmean, median

from benchmarks.simulated import CANCELLING, CASES, LARGE_GAIN, NO_DIFFERENCE, ROLLOUTS, Case
from rsi_core.trials import betting, power
from rsi_core.trials.betting import Conclusion
from tests.support.odds import cancelling, chance_of_better, order

TRIALS = 2000
PAIRS = ROLLOUTS // 2

Order = Callable[[int, int, int], list[int]]


def trials(case: Case, order: Order = order) -> list[Conclusion]:
    random, conclusions = Random(case.name), []
    for _ in range(TRIALS):
        differences = [
            case.rollout(task, random, changed=True) - case.rollout(task, random, changed=False)
            for task in order(len(case.rates), random.getrandbits(63), PAIRS)
        ]
        conclusions.append(betting.conclude(differences))
    return conclusions


def share(conclusions: list[Conclusion], verdict: str) -> float:
    return fmean(each.verdict == verdict for each in conclusions)


def rollouts(conclusions: list[Conclusion]) -> float:
    return median(2 * each.pairs for each in conclusions)


def measure(rounds: int) -> bool:
    results = {case.name: trials(case) for case in CASES}
    print(f"{TRIALS:,} trials a case, of at most {ROLLOUTS} rollouts")
    print(f"{'':24}  better   worse  rollouts  covered  true gain  mean estimate")
    covered = []
    for case in CASES:
        found = results[case.name]
        covered.append(fmean(each.interval[0] <= case.gain <= each.interval[1] for each in found))
        print(
            f"{case.name:24}{share(found, 'better'):8.1%}{share(found, 'worse'):8.1%}{rollouts(found):10.0f}"
            f"{covered[-1]:9.1%}{case.gain:+11.0%}{fmean(each.difference for each in found):+15.1%}"
        )
    for budget in 20, 40, 60, 100, 150, 300, 600, 2000:
        gain = power.detectable(budget // 2)
        print(f"{budget} rollouts detect", f"{gain * 100:.0f} points" if gain else "no gain reliably")

    false = max(share(results[case.name], side) for case in NO_DIFFERENCE for side in ("better", "worse"))
    large = results[LARGE_GAIN.name]
    at_odds = sum(_contradicts(each) for found in results.values() for each in found)
    unshuffled = trials(CANCELLING, lambda tasks, seed, pairs: [pair % tasks for pair in range(pairs)])
    return all(
        [
            check("a false verdict, in the worst case", false, ".1%", at_most=0.05),
            check(f"better for {LARGE_GAIN.name}", share(large, "better"), ".1%", at_least=0.9),
            check("its median rollouts", rollouts(large), ".0f", at_most=60),
            check("the lowest coverage", min(covered), ".1%", at_least=betting.CONFIDENCE),
            check("intervals that contradict their verdict", at_odds, "d", at_most=0),
            # The control: it shows that this case would catch a schedule which did not shuffle.
            check("a false better without the shuffle", share(unshuffled, "better"), ".1%", at_least=0.5),
            _exactly(PAIRS, ties=True),
            _exactly(PAIRS, ties=False),
            _exactly(1000, ties=False),
        ]
    )


def _contradicts(conclusion: Conclusion) -> bool:
    low, high = conclusion.interval
    return conclusion.verdict != ("better" if low > 0 else "worse" if high < 0 else "inconclusive")


def _exactly(pairs: int, *, ties: bool) -> bool:
    splits = [(1, 1), (1, 4), (4, 1), (5, 5), (3, 27), (27, 3), (15, 15)]
    chances = [
        chance_of_better(pairs, *cancelling(*split, strength, ties=ties))
        for split, strength in product(splits, [0.1, 0.5, 1])
    ]
    suites = f"{len(chances)} cancelling suites {'with' if ties else 'without'} ties"
    return check(
        f"a false better in {2 * pairs} rollouts, exactly, worst of {suites}",
        max(chances),
        ".2%",
        at_most=0.05,
    )


def check(what: str, value: float, form: str, *, at_most: float | None = None, at_least: float = 0) -> bool:
    met = value >= at_least if at_most is None else value <= at_most
    target = f"at least {at_least:{form}}" if at_most is None else f"at most {at_most:{form}}"
    print(f"{what}: {value:{form}}, which {'meets' if met else 'MISSES'} {target}", flush=True)
    return met
