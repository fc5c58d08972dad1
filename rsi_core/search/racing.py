"""Racing an edit against the kept edits without it: for gain, then for harm, and at the end to see if it can go.

A task is picked for having failed, and would often pass next time with no edit at all. So the rollouts that picked a
task never count: a race compares only pairs of rollouts that were made for it.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import hypot, log, sqrt
from statistics import fmean
from typing import NamedTuple

from rsi_core.search.history import History, Wanted
from rsi_core.search.state import Edit, Fate, Purpose, Score, Seen


class Rule(NamedTuple):
    """A side's lead is its wins, less its losses, less a toll for each pair. So an edit that changes nothing loses."""

    toll: float
    wins_at: float
    loses_at: float
    most_pairs: int

    def lead(self, results: Sequence[float]) -> float:
        return sum(results) - self.toll * len(results)

    def verdict(self, results: Sequence[float]) -> bool | None:
        if (lead := self.lead(results)) >= self.wins_at:
            return True
        return False if lead <= self.loses_at or len(results) >= self.most_pairs else None


_GAIN = Rule(toll=0.3, wins_at=1.35, loses_at=-0.25, most_pairs=8)
_SAVING = Rule(toll=0.3, wins_at=3, loses_at=-0.5, most_pairs=21)
# Here the base has to win, so the doubt goes to the edit.
_HARM = Rule(toll=0.25, wins_at=2, loses_at=-0.25, most_pairs=8)
# A kept edit has won once already, and a wrong cut costs more than a wrong keep.
_STILL_GAINS = Rule(toll=0.25, wins_at=0.75, loses_at=-1.25, most_pairs=8)
_STILL_SAVES = Rule(toll=0, wins_at=1, loses_at=-3, most_pairs=16)

_FEWEST_TRIES, _OTHER_TASKS, _MOST_LOST = 2, 4, 4
# In a race for cost, a pass that is gained or lost counts for so many usual savings.
_PASS = 2
# Costs that differ by less than this share count for less than a whole win, however steadily they differ.
_SMALL_SAVING = 0.05


class Pair(NamedTuple):
    edited: Seen
    base: Seen

    @property
    def task(self) -> int:
        return self.edited.rollout.task

    @property
    def gain(self) -> int:
        return self.edited.outcome.passed - self.base.outcome.passed

    @property
    def saving(self) -> float:
        """The logarithm of the costs' ratio. Giving up early is no saving, so both must have passed."""
        edited, base = self.edited.outcome, self.base.outcome
        return (
            log(base.cost / edited.cost) if edited.passed and base.passed and edited.cost and base.cost else 0
        )


def race(edit: Edit, history: History) -> Fate | list[Wanted]:
    """The edit's fate, or the rollouts that its race needs next."""
    if history.lost_for[edit.id] > _MOST_LOST:
        return "undecided"
    gain = _for_passes(edit, history) if edit.request.aim == "passes" else _for_cost(edit, history)
    return _for_harm(edit, history) if gain == "kept" else gain


def lead(edit: Edit, history: History) -> float:
    rule = _GAIN if edit.request.aim == "passes" else _SAVING
    return rule.lead(_results(edit, _pairs(edit, history.about(edit, "gain"))))


def score(edit: Edit, history: History) -> Score:
    results = _results(edit, _pairs(edit, history.about(edit, "gain")))
    wins, losses = sum(each > 0 for each in results), sum(each < 0 for each in results)
    return Score(pairs=len(results), wins=wins, losses=losses)


def _for_passes(edit: Edit, history: History) -> Fate | list[Wanted]:
    """The edit goes first, and the base follows only on tasks where it passed. Most losers cost just those tries."""
    seen = history.about(edit, "gain")
    if not seen:
        targets = history.targets(edit)
        tasks = (targets * _FEWEST_TRIES)[: max(len(targets), _FEWEST_TRIES)]
        return [Wanted(history.including(edit), task, "gain", edit.id) for task in tasks]
    edited, base = _sides(edit, seen)
    hopeful = [task for task, own in edited.items() if any(each.outcome.passed for each in own)]
    if not hopeful:
        return "no_gain"
    if behind := [task for task in hopeful for _ in edited[task][len(base[task]) :]]:
        return [Wanted(history.kept, task, "gain", edit.id) for task in behind]
    pairs = _pairs(edit, seen)
    if (won := _GAIN.verdict(_results(edit, pairs))) is None:
        return _both(edit, history, "gain", [_clearest(pairs)])
    return "kept" if won else "no_gain"


def _for_cost(edit: Edit, history: History) -> Fate | list[Wanted]:
    pairs = _pairs(edit, history.about(edit, "gain"))
    if _HARM.verdict([-each.gain for each in pairs if each.gain]):
        return "harmful"
    if (won := _SAVING.verdict(_results(edit, pairs))) is None:
        return _both(edit, history, "gain", _next_for_cost(edit, history, len(pairs)))
    return "kept" if won else "no_gain"


def _for_harm(edit: Edit, history: History) -> Fate | list[Wanted]:
    """Try the edit on other tasks that pass, and race it where it fails. The tries pick tasks, so do not count."""
    seen = history.about(edit, "harm")
    if not seen:
        others = [task for task in history.passing() if task not in history.targets(edit)]
        others.sort(key=lambda task: history.past[task][-1].rollout.id)
        return [
            Wanted(history.including(edit), task, "harm", edit.id) for task in others[:_OTHER_TASKS]
        ] or "kept"
    tries = {each.rollout.task: each for each in reversed(seen)}
    suspects = [task for task, each in tries.items() if not each.outcome.passed]
    pairs = _pairs(edit, [each for each in seen if each is not tries[each.rollout.task]])
    if suspects and (lost := _HARM.verdict([-each.gain for each in pairs])) is not False:
        if lost:
            return "harmful"
        return _both(edit, history, "harm", [_clearest(pairs, side=-1)] if pairs else suspects)
    return "kept"


def recheck(edit: Edit, history: History) -> Fate | list[Wanted]:
    """Whether the final harness still needs a kept edit, on the task where it won."""
    # An edit that has since been cut may have stood in for this one, and made the base pass.
    pairs = [
        each
        for each in _pairs(edit, history.about(edit, "prune"))
        if each.edited.rollout.edits == history.kept or not each.base.outcome.passed
    ]
    is_for_passes = edit.request.aim == "passes"
    won = (_STILL_GAINS if is_for_passes else _STILL_SAVES).verdict(_results(edit, pairs))
    if won is not None or history.lost_for[edit.id] > _MOST_LOST:
        return "pruned" if won is False else "kept"
    if not is_for_passes:
        return _both(edit, history, "prune", _next_for_cost(edit, history, len(pairs)))
    return _both(edit, history, "prune", [_clearest(_pairs(edit, history.about(edit, "gain")) + pairs)])


def _sides(edit: Edit, seen: Sequence[Seen]) -> tuple[dict[int, list[Seen]], dict[int, list[Seen]]]:
    """Each task's rollouts with the edit, and those without it."""
    edited, base = defaultdict[int, list[Seen]](list), defaultdict[int, list[Seen]](list)
    for each in seen:
        (edited if edit.id in each.rollout.edits else base)[each.rollout.task].append(each)
    return edited, base


def _pairs(edit: Edit, seen: Sequence[Seen]) -> list[Pair]:
    """A rollout whose partner was lost waits for the next one."""
    edited, base = _sides(edit, seen)
    return [Pair(*two) for task, own in edited.items() for two in zip(own, base[task], strict=False)]


def _results(edit: Edit, pairs: Sequence[Pair]) -> list[float]:
    """A win is 1 and a loss is -1. A saving counts by its size, against that of the race's usual difference."""
    if edit.request.aim == "passes":
        return [each.gain for each in pairs]
    savings = [each.saving for each in pairs]
    usual = max(_SMALL_SAVING, hypot(*savings) / sqrt(len(savings) or 1))
    return [saving / usual + _PASS * pair.gain for saving, pair in zip(savings, pairs, strict=True)]


def _clearest(pairs: Sequence[Pair], side: int = 1) -> int:
    """The task on which a side has done best. One with few pairs has the benefit of the doubt."""
    gains = defaultdict(list)
    for each in pairs:
        gains[each.task].append(side * each.gain)
    return max(gains, key=lambda task: (fmean([1, *gains[task]]), -len(gains[task])))


def _next_for_cost(edit: Edit, history: History, done: int) -> list[int]:
    """Two pairs on its own tasks for each one on another, since a saving has to show over the whole suite."""
    own, turn = history.targets(edit), done // 3
    others = [task for task in history.passing() if task not in own] or own
    return [own[turn % len(own)], own[(turn + 1) % len(own)], others[(turn + edit.id) % len(others)]]


def _both(edit: Edit, history: History, purpose: Purpose, tasks: Sequence[int]) -> list[Wanted]:
    sides = history.including(edit), history.excluding(edit)
    return [Wanted(edits, task, purpose, edit.id) for task in tasks for edits in sides]
