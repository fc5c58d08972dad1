"""How often a trial's claims about cost and "no worse" are right. Everything is seeded."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import exp
from random import Random
from statistics import fmean, median

from benchmarks.simulated import CANCELLING, LARGE_GAIN, Case
from benchmarks.verdicts import check
from rsi_core.settings.requirement import Requirement
from rsi_core.trials import costs
from rsi_core.trials.requirements import MARGIN
from rsi_core.trials.schedule import task_at
from rsi_core.trials.standing import Standing

# The rates of some findings lie close to their targets, and take more trials to tell.
MORE, TRIALS = 10_000, 2000
# For each task, the chance that the baseline passes it, and that the candidate does.
Rates = list[tuple[float, float]]


def uneven(loss: float = 0) -> Callable[[Random], Rates]:
    """40 tasks, of which half nearly always pass or fail. The candidate's log odds are all shifted alike."""

    def draw(random: Random) -> Rates:
        odds = [exp(-random.gauss(0.6, 3)) for _ in range(40)]
        wanted, low, high = sum(1 / (1 + each) for each in odds) - 40 * loss, 1.0, 1000.0 if loss else 1.0
        while high - low > 1e-4:
            middle = (low * high) ** 0.5
            low, high = (
                (middle, high) if sum(1 / (1 + middle * each) for each in odds) > wanted else (low, middle)
            )
        return [(1 / (1 + each), 1 / (1 + high * each)) for each in odds]

    return draw


def fixed(case: Case, loss: float = 0) -> Callable[[Random], Rates]:
    return lambda _random: [(baseline / 100, candidate / 100 - loss) for baseline, candidate in case.rates]


def alike(rate: int, loss: float = 0) -> Callable[[Random], Rates]:
    return fixed(Case("", [(rate, rate)] * 30), loss)


@dataclass(frozen=True)
class Agent:
    rates: Callable[[Random], Rates] = field(default_factory=uneven)
    # The candidate's mean cost over the baseline's.
    ratio: float = 1
    # The deviations of the logarithms of a rollout's cost, on each side, and of the tasks' own scales.
    noise: tuple[float, float] = (0.4, 0.4)
    spread: float = 0.5
    # How often the candidate runs away, and what it usually costs. The runaways make up its mean.
    runaway: tuple[float, float] | None = None

    def cost(self, scale: float, random: Random) -> tuple[float, float]:
        baseline, candidate = (scale * exp(random.gauss(-each * each / 2, each)) for each in self.noise)
        if not self.runaway:
            return baseline, candidate * self.ratio
        chance, usual = self.runaway
        return baseline, candidate * (
            usual + (self.ratio - usual) / chance if random.random() < chance else usual
        )


@dataclass(frozen=True)
class Played:
    end: Standing
    costs: list[tuple[float, float]]


def trials(
    agent: Agent,
    rollouts: int,
    require: Requirement | None = None,
    margin: float = MARGIN,
    times: int = TRIALS,
) -> list[Played]:
    random, played = Random(f"{agent.ratio} {agent.noise} {agent.runaway} {rollouts} {require}"), []
    for _ in range(times):
        rates, seed = agent.rates(random), random.getrandbits(31)
        scales = [exp(random.gauss(0, agent.spread)) for _ in rates]
        standing, paid = Standing(), []
        while standing.scored < rollouts // 2 and not standing.settles(require):
            task = task_at(len(rates), seed, standing.scored)
            difference = (random.random() < rates[task][1]) - (random.random() < rates[task][0])
            paid.append(agent.cost(scales[task], random))
            standing = standing.after(difference, paid[-1], margin)
        played.append(
            Played(standing.at_planned_size() if 2 * standing.scored == rollouts else standing, paid)
        )
    return played


def cheaper(played: list[Played]) -> float:
    return fmean(each.end.costs.verdict == "cheaper" for each in played)


def meeting(played: list[Played], require: Requirement) -> float:
    return fmean(require in each.end.met for each in played)


def _false(what: str, share: float) -> bool:
    return check(f"a false {what}", share, ".1%", at_most=0.05)


def _readings(agent: Agent) -> dict[str, float]:
    """Tasks that always pass are soon no worse, so there the trial stops at the first reading that finds a saving."""
    return {
        "150 rollouts": cheaper(trials(agent, 150)),
        "600 rollouts that stop at a saving": cheaper(
            trials(replace(agent, rates=alike(100)), 600, "cheaper")
        ),
    }


def _false_savings() -> list[bool]:
    agents = {
        "equal costs": Agent(),
        "equal, heavy-tailed costs": Agent(noise=(1.2, 1.2), spread=1),
        "an equal mean and twice the noise": Agent(noise=(0.4, 0.8)),
        "30% less, but 2.2 times in 1 of 5": Agent(runaway=(0.2, 0.7)),
        "30% less, but 3.7 times in 1 of 10": Agent(runaway=(0.1, 0.7)),
        "50% less, but 5.5 times in 1 of 10": Agent(runaway=(0.1, 0.5)),
        "30% less, but 20 times in 1 of 20": Agent(ratio=1.665, runaway=(0.05, 0.7)),
    }
    return [
        _false(f"cheaper for {name}, in {reading}", share)
        for name, agent in agents.items()
        for reading, share in _readings(agent).items()
    ]


def _false_assurances() -> list[bool]:
    suites = [
        ("uneven tasks", uneven(0.1), 0.1),
        ("uneven tasks", uneven(0.02), 0.02),
        ("uneven tasks", uneven(0.2), 0.2),
        ("tasks at 50%", alike(50, 0.1), 0.1),
        ("tasks at 50%", alike(50, 0.02), 0.02),
        ("tasks at 100%", alike(100, 0.1), 0.1),
        ("tasks that cancel", fixed(CANCELLING, 0.1), 0.1),
    ]
    return [
        _false(
            f"no worse for a loss of {100 * loss:.0f} points on {name}, in 600 rollouts",
            meeting(trials(Agent(rates), 600, "no-worse", loss), "no-worse"),
        )
        for name, rates, loss in suites
    ]


def _findings() -> list[bool]:
    saving = Agent(ratio=0.8)
    short = trials(saving, 150, times=MORE)
    middle, long = (trials(saving, rollouts, "cheaper", times=MORE) for rollouts in (300, 600))
    gain = trials(Agent(fixed(LARGE_GAIN)), 150)
    read = [
        (each.end.costs.verdict, ends)
        for each in short[:TRIALS]
        if (ends := costs.interval(each.costs, each.end.costs.read_at))
    ]
    at_odds = sum((low > 1, high < 1) != (said == "dearer", said == "cheaper") for said, (low, high) in read)
    whole = [each for each in short if each.end.on_passes == "inconclusive"]
    print(
        f"cheaper in the {len(whole) / MORE:.1%} of short trials with no verdict on passes: {cheaper(whole):.1%}"
    )
    return [
        _false("better on uneven tasks, in 600 rollouts", meeting(trials(Agent(), 600), "better")),
        check("cheaper for a saving of 20%, in 150 rollouts", cheaper(short), ".1%", at_least=0.85),
        check("its interval's coverage", fmean(a <= 0.8 <= b for _, (a, b) in read), ".1%", at_least=0.9),
        check("intervals that contradict their verdict", at_odds, "d", at_most=0),
        check("cheaper and no worse, in 300 rollouts", meeting(middle, "cheaper"), ".1%", at_least=0.6),
        check("cheaper and no worse, in 600 rollouts", meeting(long, "cheaper"), ".1%", at_least=0.88),
        check(f"better for {LARGE_GAIN.name}", meeting(gain, "better"), ".1%", at_least=0.9),
        check("its median rollouts", median(2 * each.end.scored for each in gain), ".0f", at_most=60),
    ]


def _limits() -> None:
    for name, agent in {
        "a saving of 20% on tasks of very different cost": Agent(ratio=0.8, spread=1),
        "a saving of 10%": Agent(ratio=0.9),
        "a saving of 40% with twice the noise": Agent(ratio=0.6, noise=(0.8, 0.8)),
    }.items():
        print(f"cheaper for {name}, in 150 rollouts: {cheaper(trials(agent, 150)):.1%}")
    for name, agent in {
        "an equal mean, with noise of 0.2 and 0.6": Agent(noise=(0.2, 0.6)),
        "30% less, but 6.7 times in 1 of 20": Agent(runaway=(0.05, 0.7)),
        "30% less, but 16 times in 1 of 50": Agent(runaway=(0.02, 0.7)),
    }.items():
        for reading, share in _readings(agent).items():
            print(f"beyond the assumptions, a false cheaper for {name}, in {reading}: {share:.1%}")
    even = meeting(trials(Agent(alike(50)), 600, "no-worse"), "no-worse")
    print(f"no worse for equal sides on tasks at 50%, in 600 rollouts: {even:.1%}")


def measure(rounds: int) -> bool:
    print(f"{MORE:,} trials for finding a saving of 20%, and {TRIALS:,} for each other figure")
    met = [*_findings(), *_false_savings(), *_false_assurances()]
    _limits()
    return all(met)
