"""A state's rollouts, arranged for the questions that a decision asks."""

from collections import Counter, defaultdict
from random import Random
from typing import NamedTuple

from rsi_core.search.state import Edit, Edits, Purpose, Seen, State


class Wanted(NamedTuple):
    """A rollout that has no number yet."""

    edits: Edits
    task: int
    purpose: Purpose = "survey"
    about: int | None = None


class History:
    def __init__(self, state: State) -> None:
        self.kept = state.kept
        # A seeded order, which settles all ties between tasks.
        self.tasks = sorted(state.tasks)
        random = Random(state.seed)
        self.tasks.sort(key=lambda _: random.random())
        self.lost_on = Counter(each.task for each in state.lost)
        self.lost_for = Counter(each.about for each in state.lost)
        # For each task, its rollouts with the kept edits or with some of them, the oldest first.
        self.past: dict[int, list[Seen]] = {task: [] for task in self.tasks}
        self._task_of: dict[int, int] = {}
        self._about: defaultdict[tuple[int | None, Purpose], list[Seen]] = defaultdict(list)
        kept = set(self.kept)
        for each in state.seen:
            rollout = each.rollout
            self._task_of[rollout.id] = rollout.task
            self._about[rollout.about, rollout.purpose].append(each)
            if kept.issuperset(rollout.edits):
                self.past[rollout.task].append(each)

    def present(self, task: int) -> list[Seen]:
        """The task's rollouts with exactly the kept edits."""
        return [each for each in self.past[task] if each.rollout.edits == self.kept]

    def passing(self) -> list[int]:
        """The tasks whose latest rollout passed."""
        return [task for task, own in self.past.items() if own and own[-1].outcome.passed]

    def about(self, edit: Edit, purpose: Purpose) -> list[Seen]:
        return self._about[edit.id, purpose]

    def targets(self, edit: Edit) -> list[int]:
        """The task of each rollout that its editor was shown."""
        return [self._task_of[each] for each in edit.request.shown]

    def including(self, edit: Edit) -> Edits:
        return tuple(sorted({*self.kept, edit.id}))

    def excluding(self, edit: Edit) -> Edits:
        return tuple(each for each in self.kept if each != edit.id)
