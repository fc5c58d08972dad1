"""What a trial gains in time by using the free slots, and what it wastes beyond an early verdict."""

import random
import time
from statistics import fmean

from benchmarks import rig
from rsi_cli.demo.messages import Call, Reply, Request
from rsi_cli.demo.server import ModelServer
from rsi_core.runs.steps import Result, RolloutStep, Step
from rsi_core.settings.schema import USUAL_WIDTH
from tests.support.plans import ARRANGED, PINNED, SHA, drive, probed, submission
from tests.support.users import Cluster, User
from tests.trials.scenes import add_rule, write_suite

SLOTS, ROLLOUTS, TURNS, CALL_SECONDS = 8, 16, 3, 10
SIMULATED_TRIALS, SIMULATED_ROLLOUTS = 100, 200


def script(request: Request) -> Reply:
    if len(request.turns) < TURNS - 1:
        return Reply(calls=[Call("bash", {"command": "ls"})], delay=CALL_SECONDS)
    return Reply("Done.", delay=CALL_SECONDS)


def measure(_rounds: int) -> bool:
    with (
        rig.scratch() as folder,
        ModelServer(script) as model,
        Cluster(folder, rig.search_path(), RSI_SLOTS=str(SLOTS)) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        # The candidate wins every pair, so both trials need the same rollouts for their verdict.
        write_suite(user, "grep -q 'List the folder' AGENTS.md")
        add_rule(user, "List the folder first.")
        # The cluster's start is no part of either.
        user.json("runs")
        by_default = _seconds(user)
        user.settings(maxParallel=USUAL_WIDTH)
        narrow = _seconds(user)
    print(f"the model's calls alone would take {ROLLOUTS // SLOTS * TURNS * CALL_SECONDS} s on {SLOTS} slots")
    return rig.compare(
        f"a trial by default, and {USUAL_WIDTH} at a time", by_default, narrow, "s", at_most=0.4
    )


def _seconds(user: User) -> float:
    start = time.monotonic()
    run = user.json("trial", "--against", "HEAD", "--max-rollouts", ROLLOUTS, "--max-usd", 50)
    if run["verdict"] != "better":
        raise RuntimeError(f"The trial ended without its verdict: {run['notes']}")
    return time.monotonic() - start


class _Simulation:
    """A trial's real plan on `width` slots, with a candidate that raises the pass rate from 50% to 80%."""

    def __init__(self, seed: int, width: int) -> None:
        self._seed, self._width, self.now = seed, width, 0.0
        self._times: dict[str, tuple[float, float]] = {}
        asked = submission("trial", suite=SHA, trial={"max_rollouts": SIMULATED_ROLLOUTS, "surface": SHA})
        played = drive(asked, self._outcome, self._next_to_end, width)
        self.counted = 2 * played.tallies[""].pairs
        # In rollouts of the mean length. One that the verdict cuts short is paid for as far as it got.
        self.paid = sum(min(end, self.now) - start for start, end in self._times.values())

    def _outcome(self, step: Step) -> Result:
        if not isinstance(step, RolloutStep):
            return PINNED if step.kind == "snapshot" else ARRANGED
        chance = 0.5 if step.side == "baseline" else 0.8
        return probed(random.Random(f"{self._seed} {step.name}").random() < chance)

    def _next_to_end(self, waiting: list[Step]) -> Step:
        if not isinstance(waiting[0], RolloutStep):
            return waiting[0]
        for step in (running := waiting[: self._width]):
            length = random.Random(f"length {self._seed} {step.name}").lognormvariate(-0.125, 0.5)
            self._times.setdefault(step.name, (self.now, self.now + length))
        first = min(running, key=lambda step: self._times[step.name][1])
        self.now = self._times[first.name][1]
        return first


def overshoot(_rounds: int) -> bool:
    paid = {}
    for width in (USUAL_WIDTH, SLOTS, 64):
        trials = [_Simulation(seed, width) for seed in range(SIMULATED_TRIALS)]
        paid[width] = fmean(trial.paid for trial in trials)
        counted, lasted = fmean(trial.counted for trial in trials), fmean(trial.now for trial in trials)
        print(
            f"{width} slots: {counted:.1f} rollouts count, {paid[width]:.1f} are paid for, in the time of {lasted:.1f}"
        )
    met = [
        rig.compare(f"paid for on {width} slots", paid[width], paid[USUAL_WIDTH], "rollouts", at_most=target)
        for width, target in ((SLOTS, 1.15), (64, 1.4))
    ]
    return all(met)
