"""The search of `rsi evolve` beside GEPA, with the same simulated agent, editor and budget. Everything is seeded.

The search's constants were chosen on seeds from 1,000 on, which this does not use.
"""

from collections.abc import Callable
from functools import partial
from statistics import fmean, stdev
from typing import NamedTuple

import gepa

from benchmarks.against_gepa import Silent
from benchmarks.evolving import evolve
from benchmarks.habits import COSTLY, SMALL, Line, Simulation, World, wrong
from benchmarks.verdicts import check

MORE, RUNS = 300, 100
HIDDEN, HOPELESS = World(), World(skill=0, harmful=0)
HOPELESS_ON_COST = World(habits=0, odds=(3, 1), skill=0, harmful=0)
WORLDS = {
    "Hidden habits": HIDDEN,
    "One cause for all failures": World(causes="nothing"),
    "Causes that name the habit": World(causes="habit"),
    "No edit can help": HOPELESS,
    "No edit can help, and nearly all pass": HOPELESS_ON_COST,
    "Lines help only in twos": World(parts=2),
    "A very weak editor": World(skill=0.1),
    "Many small habits": World(habits=12, need=0.4, chance=0.8),
    "All pass, and cost can fall": COSTLY,
    "One habit, 60 rollouts": SMALL,
}


class Run(NamedTuple):
    gain: float
    saving: float
    wrong: int
    claims: bool
    rollouts: int
    editor_calls: int


class Adapter:
    """GEPA's candidate lists the numbers of its lines, and each proposal adds one line from the editor."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.written = simulation, []
        # GEPA knows only a score, so where nothing else can change, the score rewards a low cost.
        self.is_for_cost = simulation.world.cost > 1

    def lines(self, candidate) -> list[Line]:
        return [self.written[int(each)] for each in candidate["rules"].split()]

    def evaluate(self, batch, candidate, capture_traces=False):
        lines = self.lines(candidate)
        traces = [self.simulation.roll_out(lines, task) for task in batch]
        scores = [each.passed / (1 + each.cost * self.is_for_cost) for each in traces]
        return gepa.EvaluationBatch(scores, scores, traces if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        shown = [each for each in eval_batch.trajectories if not each.passed]
        if self.is_for_cost:
            shown = [max(eval_batch.trajectories, key=lambda each: each.cost)]
        return {"rules": [{"trace": each} for each in shown]}

    def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
        self.written.append(self.simulation.edit([each["trace"] for each in reflective_dataset["rules"]]))
        return {"rules": f"{candidate['rules']} {len(self.written) - 1}"}


def _ours(simulation: Simulation, seed: int) -> tuple[list[Line], bool]:
    return evolve(simulation, seed)[:2]


def _gepa(
    simulation: Simulation, seed: int, validating: int, batch: int | None = None
) -> tuple[list[Line], bool]:
    """GEPA validates on the tasks that we hold out, or on some of them, and trains on all the others."""
    adapter, held_out = Adapter(simulation), simulation.held_out
    result = gepa.optimize(
        {"rules": ""},
        trainset=simulation.training + held_out[validating:],
        valset=held_out[:validating],
        adapter=adapter,
        max_metric_calls=simulation.world.rollouts,
        reflection_minibatch_size=batch,
        logger=Silent(),
        seed=seed,
    )
    return adapter.lines(result.best_candidate), False


METHODS = {
    "rsi": _ours,
    "GEPA": partial(_gepa, validating=30),
    "GEPA, 10": partial(_gepa, validating=10),
    "GEPA, 5": partial(_gepa, validating=5, batch=1),
}


def _run(method: Callable[[Simulation, int], tuple[list[Line], bool]], world: World, seed: int) -> Run:
    simulation = Simulation(world, seed)
    lines, claims = method(simulation, seed)
    return Run(*simulation.truth(lines), wrong(lines), claims, simulation.rollouts, simulation.editor_calls)


def _row(name: str, runs: list[Run]) -> str:
    gain, saving, lines, claims, rollouts, calls = map(fmean, zip(*runs, strict=True))
    error = stdev(each.gain for each in runs) / len(runs) ** 0.5
    proved = fmean(each.gain * each.claims for each in runs)
    return (
        f"  {name:10}{100 * gain:+7.1f} ±{100 * error:3.1f}{saving:8.0%}{lines:7.1f}{rollouts:10.0f}{calls:7.0f}"
        f"{claims:8.1%}{100 * proved:+8.1f}"
    )


def measure(rounds: int) -> bool:
    print(f"{MORE} runs for the targets, and {RUNS} for the rest. 'GEPA, 10' validates on 10 tasks, not 30.")
    print("'GEPA, 5' validates on 5, and reflects on one rollout at a time, not 3.")
    print(
        f"{'':12}{'gain':>12}{'saving':>8}{'wrong':>7}{'rollouts':>10}{'edits':>7}{'claims':>8}{'proved':>8}"
    )
    ours = {}
    for title, world in WORLDS.items():
        draws = [Simulation(world, seed) for seed in range(RUNS)]
        gain, saving = map(fmean, zip(*(each.truth(each.best()) for each in draws), strict=True))
        print(f"{title}: the best harness gains {100 * gain:.0f} points and saves {saving:.0%}")
        for name, method in METHODS.items():
            times = MORE if method is _ours and world in (HIDDEN, HOPELESS, HOPELESS_ON_COST) else RUNS
            runs = [_run(method, world, seed) for seed in range(times)]
            ours.setdefault(world, runs)
            print(_row(name, runs), flush=True)
    most = max(each.rollouts - world.rollouts for world, runs in ours.items() for each in runs)
    met = [
        check("the true gain", 100 * fmean(each.gain for each in ours[HIDDEN]), "+.1f", at_least=38),
        check("wrong lines", fmean(each.wrong for each in ours[HIDDEN]), ".1f", at_most=2),
        check("a false claim", fmean(each.claims for each in ours[HOPELESS]), ".1%", at_most=0.05),
        check(
            "the same, on cost", fmean(each.claims for each in ours[HOPELESS_ON_COST]), ".1%", at_most=0.05
        ),
        check("rollouts beyond the budget", most, "d", at_most=0),
    ]
    return all(met)
