"""Hidden habits: a simulated agent that lacks some habits, and a simulated editor that may write one down."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, prod
from random import Random
from statistics import fmean
from typing import Literal, NamedTuple

_FRESH_TASKS = 400


@dataclass(frozen=True)
class World:
    habits: int = 6
    training: int = 70
    held_out: int = 30
    # The mean and the deviation of the tasks' log odds with every habit.
    odds: tuple[float, float] = (2, 2)
    # How likely a task is to need a habit, and what lacking it multiplies its chance and its cost by.
    need: float = 0.2
    chance: float = 0.25
    cost: float = 1
    # How many different lines a habit takes. Fewer do nothing.
    parts: int = 1
    # How often the editor writes a line that the rollout lacked, and how often its other lines do harm.
    skill: float = 0.5
    harmful: float = 0.2
    harm: float = 0.85
    # What a rollout's cause names. Only the last says anything about what the rollout lacked.
    causes: Literal["task", "nothing", "habit"] = "task"
    rollouts: int = 600


COSTLY = World(habits=3, odds=(20, 0), need=0.5, chance=1, cost=1.5)
# Like the example of `make real`: no task passes without the one habit, and most pass with it.
SMALL = World(
    habits=1, training=4, held_out=4, odds=(1.5, 0.5), need=1, chance=0, causes="habit", rollouts=60
)


class Task(NamedTuple):
    number: int
    chance: float
    cost: float
    needs: tuple[int, ...]


class Line(NamedTuple):
    # A habit and one of its parts, or None for a wrong line.
    teaches: tuple[int, int] | None
    is_harmful: bool = False


class Trace(NamedTuple):
    passed: bool
    cost: float
    cause: str
    # Only the editor reads this.
    lacked: tuple[tuple[int, int], ...]


class Simulation:
    """One draw of a world. The same seed gives every method the same tasks."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.random = world, Random(f"habits {seed}")
        tasks = [self._task(each) for each in range(world.training + world.held_out + _FRESH_TASKS)]
        self.training, self.held_out = tasks[: world.training], tasks[world.training : -_FRESH_TASKS]
        self._fresh = tasks[-_FRESH_TASKS:]
        self.rollouts = self.editor_calls = 0

    def _task(self, number: int) -> Task:
        world, random = self.world, self.random
        needs = tuple(habit for habit in range(world.habits) if random.random() < world.need)
        return Task(number, 1 / (1 + exp(-random.gauss(*world.odds))), exp(random.gauss(0, 0.5)), needs)

    def _expected(
        self, lines: Sequence[Line], task: Task
    ) -> tuple[float, float, tuple[tuple[int, int], ...]]:
        world, taught = self.world, {each.teaches for each in lines}
        parts = ((habit, part) for habit in task.needs for part in range(world.parts))
        lacked = tuple(each for each in parts if each not in taught)
        missing = len({habit for habit, _ in lacked})
        harm = prod(world.harm for each in lines if each.is_harmful)
        return task.chance * world.chance**missing * harm, task.cost * world.cost**missing, lacked

    def roll_out(self, lines: Sequence[Line], task: Task) -> Trace:
        self.rollouts += 1
        chance, cost, lacked = self._expected(lines, task)
        cause = {"task": f"task {task.number}", "nothing": ""}.get(self.world.causes)
        if cause is None:
            cause = f"habit {lacked[0][0]}" if lacked else f"task {task.number}"
        return Trace(self.random.random() < chance, cost * exp(self.random.gauss(0, 0.4)), cause, lacked)

    def edit(self, shown: Sequence[Trace]) -> Line:
        """The editor reads one of the rollouts, and does not say which. So more of them make it no stronger."""
        self.editor_calls += 1
        lacked = self.random.choice(shown).lacked if shown else ()
        if lacked and self.random.random() < self.world.skill:
            return Line(self.random.choice(lacked))
        return Line(None, self.random.random() < self.world.harmful)

    def truth(self, lines: Sequence[Line]) -> tuple[float, float]:
        """The gain in pass rate over the empty harness, and the share of the cost that is saved, on fresh tasks."""
        before, after = ([self._expected(own, task) for task in self._fresh] for own in ((), lines))
        gain = fmean(each[0] for each in after) - fmean(each[0] for each in before)
        return gain, 1 - sum(each[1] for each in after) / sum(each[1] for each in before)

    def best(self) -> list[Line]:
        return [Line((habit, part)) for habit in range(self.world.habits) for part in range(self.world.parts)]


def wrong(lines: Sequence[Line]) -> int:
    """A line that says again what another says is wrong too."""
    return len(lines) - len({each.teaches for each in lines if each.teaches})
