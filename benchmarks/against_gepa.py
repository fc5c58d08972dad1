"""A trial beside GEPA, on the same simulated agent and budget.

GEPA searches, and returns whichever harness scored best. It makes no claim about error, so there is no target.
"""

from random import Random
from statistics import fmean, median
from typing import NamedTuple

import gepa

from benchmarks import verdicts
from benchmarks.simulated import CASES, ROLLOUTS, Case

BASELINE = {"rules": "baseline"}


class Run(NamedTuple):
    changed: bool
    apparent_gain: float
    rollouts: int


class Agent:
    """GEPA's adapter. Every proposal is a new text, and passes tasks as the case's candidate does."""

    def __init__(self, case: Case, random: Random) -> None:
        self.case, self.random = case, random
        self.rollouts = self.proposals = 0

    def evaluate(self, batch, candidate, capture_traces=False):
        scores = [self.case.rollout(task, self.random, changed=candidate != BASELINE) for task in batch]
        self.rollouts += len(batch)
        return gepa.EvaluationBatch(scores, scores, scores if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {"rules": [{"passed": score} for score in eval_batch.scores]}

    def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
        self.proposals += 1
        return {"rules": f"proposal {self.proposals}"}


class Silent:
    def log(self, message: str) -> None:
        pass


def optimise(case: Case, seed: int, *, one_candidate: bool) -> Run:
    agent = Agent(case, Random(f"{case.name} {seed}"))
    result = gepa.optimize(
        BASELINE,
        trainset=list(range(len(case.rates))),
        adapter=agent,
        max_metric_calls=ROLLOUTS,
        stop_callbacks=[lambda state: one_candidate and len(state.program_candidates) > 1],
        logger=Silent(),
        seed=seed,
    )
    scores = result.val_aggregate_scores
    return Run(result.best_candidate != BASELINE, scores[result.best_idx] - scores[0], agent.rollouts)


def measure(rounds: int) -> bool:
    print(f"{verdicts.TRIALS:,} runs a case, each with a budget of {ROLLOUTS} rollouts")
    print("how often the change is taken, its mean apparent gain when it is, and the median rollouts")
    print(f"{'':24}{'trial':>22}{'GEPA':>22}{'GEPA, one candidate':>22}")
    # GEPA begins by scoring the baseline on every task, which would be the whole budget of a larger suite.
    for case in (case for case in CASES if 2 * len(case.rates) < ROLLOUTS):
        ours = [
            Run(each.verdict == "better", each.difference, 2 * each.pairs) for each in verdicts.trials(case)
        ]
        seeds = range(verdicts.TRIALS)
        theirs = [[optimise(case, seed, one_candidate=one) for seed in seeds] for one in (False, True)]
        print(f"{case.name:24}" + "".join(map(_summary, [ours, *theirs])), flush=True)
    return True


def _summary(runs: list[Run]) -> str:
    gains = [run.apparent_gain for run in runs if run.changed]
    gain = f"{fmean(gains):+.0%}" if gains else "-"
    return f"{len(gains) / len(runs):11.1%}{gain:>6}{median(run.rollouts for run in runs):5.0f}"
