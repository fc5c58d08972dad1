"""Which of a suite's tasks a search trains on, and which it holds out. docs/explanation/held-out.md states the rules.

A kind of run with the trait `trains` gets its `sides` from the ledger when it is submitted. Every trial in such a run
takes only the held-out tasks, and counts as a use of them.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from itertools import combinations, product
from math import ceil
from zlib import crc32

from rsi_core.errors import UsageError
from rsi_core.record import Record
from rsi_core.text import advice, count
from rsi_core.text.words import words
from rsi_core.trials.suite import ALIKE, Packed, Side

# Nobody chooses it, so nobody can try seeds until one gives a flattering split.
SEED = 1
_HELD_OUT_SHARE = 1 / 3
# Where chance leaves a side with less of the tasks than this, it gets more, as far as their relations allow.
_LEAST: dict[Side, float] = {"training": 1 / 2, "held-out": 1 / 4}
# A search needs so many on each side, however small the suite.
_FEWEST = 2


class Trace(Record):
    """What tells a task and its relatives again after the suite has changed. It holds only hashes of its text."""

    # Tasks that share any of these are related. The first is of the group, or else of the commit or the prompt.
    keys: tuple[str, ...]
    words: tuple[str, ...]
    grouped: bool
    # The keys of the groups whose functions its commit changed. Two commits are not related by these.
    changes: tuple[str, ...] = ()


class Assigned(Record):
    trace: Trace
    side: Side


class Sides(Record):
    """Positions in a run's suite. Unless the run trains, a task that no search has met is on neither side."""

    training: list[int]
    held_out: list[int]
    seed: int = SEED
    # Of all tasks, in the suite's order.
    ids: list[str] = []
    # The keys of the held-out tasks, by which their uses are counted.
    keys: list[str] = []


class Splitter:
    """`earlier` is what the project's searches have assigned, and `seen` the positions that other editors have seen."""

    def __init__(
        self, suite: Sequence[Packed], earlier: Collection[Assigned] = (), seen: Collection[int] = ()
    ) -> None:
        self._suite, self._traces = suite, _traces(suite)
        self._groups = _groups(self._traces)
        known = {(position, each.task.split) for position, each in enumerate(suite)}
        known |= {(position, "training") for position in seen}
        before = list(earlier)
        pairs = product(range(len(suite)), range(len(suite), len(suite) + len(before)))
        for now, then in _related([*self._traces, *(each.trace for each in before)], pairs):
            known.add((now, before[then - len(suite)].side))
        self._settled: dict[int, Side] = {}
        # Training comes last, so that it wins.
        for side in ("held-out", "training"):
            for number, group in enumerate(self._groups):
                if any((position, side) in known for position in group):
                    self._settled[number] = side

    def settled(self) -> Sides:
        """The sides that searches have fixed."""
        return self._sides(self._settled)

    def whole(self) -> Sides:
        """A side for every task. Raises if one side would be empty."""
        chances = {
            number: _chance([self._traces[position] for position in group])
            for number, group in enumerate(self._groups)
            if number not in self._settled
        }
        chosen = dict(self._settled)
        for number, chance in chances.items():
            is_most = 2 * len(self._groups[number]) > len(self._suite)
            chosen[number] = "held-out" if chance < _HELD_OUT_SHARE and not is_most else "training"
        for number in sorted(chances, key=lambda number: abs(chances[number] - _HELD_OUT_SHARE)):
            other: Side = "training" if chosen[number] == "held-out" else "held-out"
            chosen = min(chosen, chosen | {number: other}, key=self._shortfall)
        if self._shortfall(chosen)[0]:
            raise UsageError(self._why_not(chosen))
        return self._sides(chosen)

    def assigned(self, sides: Sides) -> list[Assigned]:
        """What the ledger keeps of a search's sides. It is the same in any order of the tasks."""
        found = [Assigned(trace=self._traces[position], side="training") for position in sides.training]
        found += [Assigned(trace=self._traces[position], side="held-out") for position in sides.held_out]
        return sorted(found, key=lambda each: each.trace.keys)

    def _shortfall(self, chosen: dict[int, Side]) -> tuple[int, int]:
        """How many sides are empty, and how many tasks the sides lack."""
        sizes = dict.fromkeys(_LEAST, 0)
        for number, side in chosen.items():
            sizes[side] += len(self._groups[number])
        least = {side: max(_FEWEST, ceil(share * len(self._suite))) for side, share in _LEAST.items()}
        lacking = sum(max(0, least[side] - size) for side, size in sizes.items())
        return sum(not size for size in sizes.values()), lacking

    def _why_not(self, chosen: dict[int, Side]) -> str:
        tasks, more = count(len(self._suite), "task"), advice.MORE_TASKS
        if len(self._suite) == 1:
            return (
                f"A search needs tasks to train on and tasks to hold out, and the suite has {tasks}. {more}"
            )
        if len(self._groups) == 1:
            if not any(trace.grouped for trace in self._traces):
                more += " If they only read alike, give each its own `group`."
            return (
                f"The suite's {tasks} are all related, by a commit, a group or near-identical prompts, so none can "
                f"be held out from the rest. {more}"
            )
        if "training" in chosen.values():
            return (
                f"Each of the suite's {tasks} has been trained on, or is related to one that has, "
                f"so none can be held out. {more}"
            )
        return f"All of the suite's {tasks} are held out, so there is none to train on. {more}"

    def _sides(self, chosen: dict[int, Side]) -> Sides:
        training, held_out = (
            sorted(at for number, own in chosen.items() if own == side for at in self._groups[number])
            for side in ("training", "held-out")
        )
        return Sides(
            training=training,
            held_out=held_out,
            ids=[each.task.id for each in self._suite],
            keys=sorted({key for position in held_out for key in self._traces[position].keys}),
        )


def of(suite: Sequence[Packed]) -> Sides:
    """The sides that follow from the suite alone. A run's own may differ, since the ledger knows earlier searches."""
    return Splitter(suite).whole()


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:12]


def _source(packed: Packed) -> str | None:
    if packed.task.group:
        return _hash("group", packed.task.group)
    return _hash("commit", commit) if (commit := packed.commit or packed.task.check_ref) else None


def _traces(suite: Sequence[Packed]) -> list[Trace]:
    checks = [_hash("check", each.task.check, each.task.ref, each.task.check_files) for each in suite]
    times = Counter(checks)

    def trace(packed: Packed, check: str) -> Trace:
        task, own = packed.task, sorted(words(packed.task.prompt))
        # An id alone says too little, since `task-1` may come back in a new suite.
        keys = (
            _source(packed),
            _hash("prompt", own or task.prompt),
            _hash("id", task.id, task.check),
            times[check] == 1 and check,
        )
        return Trace(
            keys=tuple(key for key in keys if isinstance(key, str)),
            words=tuple(sorted({f"{crc32(word.encode()):x}" for word in own})),
            grouped=task.group is not None,
            changes=tuple(sorted(_hash("group", group) for group in packed.functions)),
        )

    return list(map(trace, suite, checks))


def _related(traces: Sequence[Trace], pairs: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    keys, bits = [set(trace.keys) for trace in traces], _bit_sets(traces)
    reach = [{*trace.keys, *trace.changes} for trace in traces]
    for one, other in pairs:
        # Tasks with groups may come from one template, so only the very same words relate them.
        may_read_alike = not (traces[one].grouped and traces[other].grouped)
        if not (keys[one].isdisjoint(reach[other]) and keys[other].isdisjoint(reach[one])) or (
            may_read_alike
            and (shared := (bits[one] & bits[other]).bit_count())
            > ALIKE * (len(traces[one].words) + len(traces[other].words) - shared)
        ):
            yield one, other


def _bit_sets(traces: Sequence[Trace]) -> list[int]:
    """The words that each trace shares with any other. Sets of strings would take seconds to compare in pairs."""
    times = Counter(word for trace in traces for word in trace.words)
    shared = {word: bit for bit, word in enumerate(word for word, many in times.most_common() if many > 1)}
    return [sum(1 << shared[word] for word in trace.words if word in shared) for trace in traces]


def _groups(traces: Sequence[Trace]) -> list[list[int]]:
    """The positions of tasks that are related, directly or through others."""
    groups = [[position] for position in range(len(traces))]
    for one, other in _related(traces, combinations(range(len(traces)), 2)):
        if (kept := groups[one]) is not groups[other]:
            for position in groups[other]:
                kept.append(position)
                groups[position] = kept
    return [group for position, group in enumerate(groups) if group[0] == position]


def _chance(group: Sequence[Trace]) -> float:
    """A number below 1 that depends on neither the tasks' ids nor their order, nor on other groups."""
    anchor = min(trace.keys[0] for trace in group)
    return int(_hash(SEED, anchor), 16) / 16**12
