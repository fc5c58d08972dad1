"""A simulated agent, which passes each task by chance, and the suites on which it is tried."""

from dataclasses import dataclass
from random import Random
from statistics import fmean

ROLLOUTS = 150


@dataclass(frozen=True)
class Case:
    name: str
    # For each task, the chance in percent that the baseline passes it, and that the candidate does.
    rates: list[tuple[int, int]]

    @property
    def gain(self) -> float:
        return fmean(candidate - baseline for baseline, candidate in self.rates) / 100

    def rollout(self, task: int, random: Random, *, changed: bool) -> int:
        return int(random.random() * 100 < self.rates[task][changed])


CANCELLING = Case("15 helped, 15 harmed", [(10, 90)] * 15 + [(90, 10)] * 15)
NO_DIFFERENCE = [
    Case("All at 50%", [(50, 50)] * 30),
    Case("From 6% to 93%", [(rate, rate) for rate in range(6, 94, 3)]),
    CANCELLING,
    Case("5 fixed, 25 harmed", [(0, 100)] * 5 + [(60, 40)] * 25),
    Case("25 helped, 5 broken", [(40, 60)] * 25 + [(100, 0)] * 5),
    Case("100 helped, 100 harmed", [(10, 90)] * 100 + [(90, 10)] * 100),
]
LARGE_GAIN = Case("50% to 80%", [(50, 80)] * 30)
SMALL_GAIN = Case("50% to 60%", [(50, 60)] * 30)
HARM = Case("50% to 40%", [(50, 40)] * 30)
LARGE_HARM = Case("80% to 50%", [(80, 50)] * 30)
CASES = [*NO_DIFFERENCE, LARGE_GAIN, SMALL_GAIN, HARM, LARGE_HARM]
