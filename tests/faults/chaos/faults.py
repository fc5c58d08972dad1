"""What is done to the services."""

import itertools
import math
import signal
import time
from dataclasses import dataclass

from tests.faults.scenes import die

KINDS = list(itertools.product(("kill", "freeze"), ("worker", "api", "redis", "postgres")))
RUNS_PER_FAULT = 6


@dataclass(frozen=True)
class Fault:
    action: str
    target: str
    # Which of the target's processes, as a share of their number.
    which: float
    seconds: float

    def __str__(self):
        return f"{self.action} {self.target} for {self.seconds} s"

    def strike(self, services):
        service = services[self.target][int(self.which * len(services[self.target]))]
        assert service.child.poll() is None, f"{self.target} has exited by itself: see {service.log}"
        # A worker's agents are spared, since ending them is the watchdogs' job.
        whole = self.target == "postgres"
        service.send(signal.SIGSTOP)
        if self.action == "freeze":
            service.send(signal.SIGSTOP, whole=whole)
            time.sleep(self.seconds)
            service.send(signal.SIGCONT, whole=whole)
            return
        family = service.family()
        service.kill(whole=whole)
        die(family if whole else [])
        time.sleep(self.seconds)
        service.start().ready()


def plan(dice, runs, longest):
    """Whole rounds, each of which has every kind of fault once."""
    rounds = math.ceil(runs / RUNS_PER_FAULT / len(KINDS))
    return [
        Fault(action, target, dice.random(), round(dice.uniform(0, longest), 1))
        for _ in range(rounds)
        for action, target in dice.sample(KINDS, len(KINDS))
    ]
