"""A trial as pairs of rollouts: which to run next, and which of them count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.runs.board import Board, End, Waiting
from rsi_core.runs.steps import BASE, RIVAL, Arranged, Errored, Probed, Result, Step
from rsi_core.trials import betting, schedule
from rsi_core.trials.views import Tampering

# Pairs that could not be run at all. With more than this, and a quarter of all, the trial fails.
_TOLERATED = 2
# How many times its width a trial runs ahead of a slow pair. A verdict wastes what lies beyond it.
_LOOKAHEAD = 3


@dataclass(frozen=True)
class Pair:
    number: int
    task: int
    # Each try's rollouts of the baseline and of the candidate. Only the last try counts.
    tries: Sequence[tuple[Step, Step]]
    results: tuple[Result | None, Result | None]

    @property
    def finished(self) -> bool:
        return None not in self.results

    @property
    def difference(self) -> int | None:
        baseline, candidate = self.results
        if isinstance(baseline, Probed) and isinstance(candidate, Probed):
            return (candidate.status == "passed") - (baseline.status == "passed")
        return None


def planned(arranged: Arranged, max_rollouts: int, results: Mapping[str, Result]) -> Iterator[Pair]:
    positions = sorted(arranged.tasks)
    for number, index in enumerate(schedule.order(len(positions), arranged.seed, max_rollouts // 2), 1):
        tries = []
        for repeat in range(MAX_ATTEMPTS):
            name = f"pair{number}{f'r{repeat}' if repeat else ''}"
            baseline, candidate = (
                Step(kind="rollout", label=f"{name}-{side}", surface=side, task=positions[index])
                for side in (BASE, RIVAL)
            )
            tries.append((baseline, candidate))
            found = results.get(baseline.name), results.get(candidate.name)
            if None in found or not any(isinstance(result, Errored) for result in found):
                break
        yield Pair(number, positions[index], tries, found)


def counted(pairs: Iterator[Pair]) -> list[Pair]:
    """The finished pairs in their planned order, up to the first that is not finished or that decides."""
    taken: list[Pair] = []
    for pair in pairs:
        if not pair.finished:
            break
        taken.append(pair)
    scored = [pair for pair in taken if pair.difference is not None]
    stop = betting.stop_at(differences(scored))
    return taken[: scored[stop - 1].number] if stop else taken


def differences(pairs: Sequence[Pair]) -> list[int]:
    return [pair.difference for pair in pairs if pair.difference is not None]


def _scored(results: Mapping[str, Result], max_rollouts: int) -> list[Pair]:
    arranged = results["arrange"]
    assert isinstance(arranged, Arranged)
    return [pair for pair in counted(planned(arranged, max_rollouts, results)) if pair.difference is not None]


def conclusion(results: Mapping[str, Result], max_rollouts: int) -> betting.Conclusion:
    return betting.conclude(differences(_scored(results, max_rollouts)))


def tampering(results: Mapping[str, Result], max_rollouts: int) -> Tampering:
    scored = _scored(results, max_rollouts)
    baseline, candidate = (
        [
            found.tampered
            for pair in scored
            if isinstance(found := pair.results[side], Probed) and found.tampered
        ]
        for side in (0, 1)
    )
    files = Counter(path for paths in (*baseline, *candidate) for path in paths)
    return Tampering(
        baseline=len(baseline), candidate=len(candidate), files=[path for path, _ in files.most_common(5)]
    )


def play(board: Board, label: str, max_rollouts: int, max_parallel: int) -> betting.Verdict:
    """Keep the run's slots busy with pairs until there is a verdict. `label` is the run's own candidate."""
    arranged = board.require(Step(kind="arrange", surface=label))
    assert isinstance(arranged, Arranged)
    done = counted(planned(arranged, max_rollouts, board.results))
    if verdict := betting.decide(differences(done)):
        return verdict
    lost = [pair for pair in done if pair.difference is None]
    if len(lost) > max(_TOLERATED, len(done) // 4) or len(lost) == max_rollouts // 2:
        error = next(result for result in lost[-1].results if isinstance(result, Errored))
        board.end = End("failed", error=error, blamed=[step.name for pair in lost for step in pair.tries[-1]])
        raise Waiting
    if len(done) == max_rollouts // 2:
        return "inconclusive"

    width = room = max_parallel // 2 + 1
    for pair in planned(arranged, max_rollouts, board.results):
        if not room or pair.number > len(done) + _LOOKAHEAD * width:
            break
        # Neither side is always the first to start.
        board.run(pair.tries[-1][:: 1 if pair.number % 2 else -1])
        room -= not pair.finished
    raise Waiting
