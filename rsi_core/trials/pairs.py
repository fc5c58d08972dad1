"""A trial as pairs of rollouts: which to run next, and which of them count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.runs.board import Board, End, Tally, Waiting
from rsi_core.runs.steps import BASE, Arranged, Errored, Probed, Result, RolloutStep, TrialStep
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
    tries: Sequence[tuple[RolloutStep, RolloutStep]]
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


def planned(trial: TrialStep, results: Mapping[str, Result], after: int = 0) -> Iterator[Pair]:
    """The pairs of an arranged trial, without the first `after`."""
    arranged = results[trial.name].expect(Arranged)
    positions = sorted(arranged.tasks)
    for index in range(after, trial.trial.rollouts // 2):
        task, tries = positions[schedule.task_at(len(positions), arranged.seed, index)], []
        for repeat in range(MAX_ATTEMPTS):
            baseline, candidate = _rollouts(trial, index + 1, repeat, task)
            tries.append((baseline, candidate))
            found = results.get(baseline.name), results.get(candidate.name)
            if None in found or not any(isinstance(result, Errored) for result in found):
                break
        yield Pair(index + 1, task, tries, found)


def _rollouts(trial: TrialStep, pair: int, repeat: int, task: int) -> tuple[RolloutStep, RolloutStep]:
    stem = trial.scoped(f"pair{pair}r{repeat}" if repeat else f"pair{pair}")
    rollout = partial(RolloutStep, kind="rollout", trial=trial.label, pair=pair, task=task)
    return (
        rollout(label=f"{stem}-base", side="baseline", surface=BASE),
        rollout(label=f"{stem}-candidate", side="candidate", surface=trial.rival),
    )


def _count(trial: TrialStep, results: Mapping[str, Result], tally: Tally) -> tuple[list[Pair], Tally]:
    """Add finished pairs to a tally in their planned order, up to the first that is not finished or that decides."""
    added: list[Pair] = []
    for pair in planned(trial, results, tally.pairs):
        if tally.verdict or not pair.finished:
            break
        added.append(pair)
        wins, losses = tally.wins + (pair.difference == 1), tally.losses + (pair.difference == -1)
        errors = [result for result in pair.results if isinstance(result, Errored)]
        tally = Tally(
            pairs=pair.number,
            wins=wins,
            losses=losses,
            verdict=betting.verdict_at(wins, losses),
            lost=(*tally.lost, pair.number) if errors else tally.lost,
            error=errors[0] if errors else tally.error,
        )
    return added, tally


def counted(trial: TrialStep, results: Mapping[str, Result]) -> list[Pair]:
    """The pairs that the verdict rests on, and those among them that errored."""
    return _count(trial, results, Tally())[0]


def conclusion(done: Sequence[Pair]) -> betting.Conclusion:
    return betting.conclude([pair.difference for pair in done if pair.difference is not None])


def tampering(done: Sequence[Pair]) -> Tampering:
    scored = [pair for pair in done if pair.difference is not None]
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


def play(board: Board, trial: TrialStep, max_parallel: int) -> betting.Verdict:
    """Keep the run's slots busy with pairs until there is a verdict. Tallied pairs are not read again."""
    board.require(trial)
    added, tally = _count(trial, board.results, board.tallies.get(trial.label, Tally()))
    board.tallies[trial.label] = tally
    board.tallied += [step.name for pair in added for rollouts in pair.tries for step in rollouts]
    if tally.verdict:
        return tally.verdict
    most = trial.trial.rollouts // 2
    if len(tally.lost) > max(_TOLERATED, tally.pairs // 4) or len(tally.lost) == most:
        last_tries = (_rollouts(trial, pair, MAX_ATTEMPTS - 1, task=0) for pair in tally.lost)
        blamed = [step.name for rollouts in last_tries for step in rollouts]
        board.end = End("failed", error=tally.error, blamed=blamed)
        raise Waiting
    if tally.pairs == most:
        board.tallies[trial.label] = tally.model_copy(update={"verdict": "inconclusive"})
        return "inconclusive"

    width = room = max_parallel // 2 + 1
    for pair in islice(planned(trial, board.results, tally.pairs), _LOOKAHEAD * width):
        # Neither side is always the first to start.
        board.run(pair.tries[-1][:: 1 if pair.number % 2 else -1])
        room -= not pair.finished
        if not room:
            break
    raise Waiting
