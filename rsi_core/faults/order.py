"""Which faults to try next. Each try costs a run of the tests, so the order learns where tests notice faults."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from rsi_core.faults.fault import Fault, Kind

# A file or a function is given up when this many of its tries have ended, and none made a task.
FILE_PATIENCE = 8
FUNCTION_PATIENCE = 3


class Outcome(StrEnum):
    # Chosen, and not decided yet.
    PENDING = "pending"
    SOUND = "sound"
    # Every test passed.
    UNNOTICED = "unnoticed"
    # It made no task for another reason: too many tests failed, none ran, or they did not end.
    UNUSABLE = "unusable"


@dataclass
class _Function:
    untried: list[Fault] = field(default_factory=list)
    tried: dict[Fault, Outcome] = field(default_factory=dict)

    def candidates(self) -> list[Fault]:
        """None is on a line that has a task already, since that would be nearly the same task."""
        # Tests that pass without a function's body will notice nothing in it.
        untested = any(
            (fault.kind, outcome) == (Kind.BODY, Outcome.UNNOTICED) for fault, outcome in self.tried.items()
        )
        if untested or _hopeless(self.tried.values(), FUNCTION_PATIENCE):
            return []
        taken = {
            fault.line for fault, outcome in self.tried.items() if outcome in (Outcome.SOUND, Outcome.PENDING)
        }
        return [fault for fault in self.untried if fault.line not in taken]


class _File:
    def __init__(self, functions: Iterable[_Function]) -> None:
        functions = list(functions)
        outcomes = Counter(outcome for each in functions for outcome in each.tried.values())
        self._tries = outcomes.total()
        self._chance = (outcomes[Outcome.SOUND] + 1) / (self._tries - outcomes[Outcome.PENDING] + 2)
        hopeless = _hopeless(outcomes.elements(), FILE_PATIENCE)
        self.queue = sorted(
            (len(each.tried), place, each)
            for place, each in enumerate(functions)
            if not hopeless and each.candidates()
        )

    def rank(self) -> tuple[int, float]:
        """Every function gets a try before any gets another. Files take turns, and fruitful ones take more."""
        return self.queue[0][0], self._tries / self._chance**2

    def take(self, kinds: Counter[Kind]) -> Fault:
        tries, place, function = heapq.heappop(self.queue)
        own = Counter(fault.kind for fault in function.tried)
        fault = min(function.candidates(), key=lambda each: (own[each.kind], kinds[each.kind]))
        function.untried.remove(fault)
        function.tried[fault] = Outcome.PENDING
        self._tries += 1
        if function.candidates():
            heapq.heappush(self.queue, (tries + 1, place, function))
        return fault


def choose(faults: Iterable[Fault], seed: int, count: int, tried: Mapping[Fault, Outcome]) -> list[Fault]:
    """The next `count` faults, spread over files, functions and kinds. There are fewer if no more are worth a try.

    The answer depends on neither the order of `faults` nor that of `tried`.
    """
    shuffled = sorted(
        {*faults, *tried}, key=lambda each: (each.path, each.start, each.end, each.after, each.kind)
    )
    random.Random(seed).shuffle(shuffled)
    by_path: dict[str, dict[str, _Function]] = defaultdict(lambda: defaultdict(_Function))
    for fault in shuffled:
        function = by_path[fault.path][fault.function]
        if fault in tried:
            function.tried[fault] = tried[fault]
        else:
            function.untried.append(fault)
    files = (_File(functions.values()) for functions in by_path.values())
    queue = sorted((file.rank(), place, file) for place, file in enumerate(files) if file.queue)
    kinds = Counter(fault.kind for fault in tried)
    chosen: list[Fault] = []
    while queue and len(chosen) < count:
        _, place, file = heapq.heappop(queue)
        chosen.append(fault := file.take(kinds))
        kinds[fault.kind] += 1
        if file.queue:
            heapq.heappush(queue, (file.rank(), place, file))
    return chosen


def _hopeless(outcomes: Iterable[Outcome], patience: int) -> bool:
    ended = [outcome for outcome in outcomes if outcome != Outcome.PENDING]
    return len(ended) >= patience and Outcome.SOUND not in ended
