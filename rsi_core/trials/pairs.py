"""A trial as pairs of rollouts: which to run next, and which of them count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.metering.cost import Cost, comparable
from rsi_core.runs.board import Board, End, Tally, Waiting
from rsi_core.runs.steps import BASE, Arranged, Errored, Probed, Result, RolloutStep, TrialStep
from rsi_core.trials import betting, schedule, series
from rsi_core.trials.standing import Standing
from rsi_core.trials.views import Tampering
from rsi_core.wire.requests import Trial

S = TypeVar("S", bound=Standing)
# How many times its width a trial runs ahead of a slow pair. A verdict wastes what lies beyond it.
_LOOKAHEAD = 3


@dataclass(frozen=True)
class Pair:
    number: int
    task: int
    # Each try's rollouts of the baseline and of the candidate. Only the last try counts.
    tries: Sequence[tuple[RolloutStep, RolloutStep]]
    results: tuple[Result | None, Result | None]
    # Whether the trial has its planned size with this pair, so that cost gets its one lenient reading.
    completes: bool = False

    @property
    def finished(self) -> bool:
        return None not in self.results

    @property
    def difference(self) -> int | None:
        baseline, candidate = self.results
        if isinstance(baseline, Probed) and isinstance(candidate, Probed):
            return (candidate.status == "passed") - (baseline.status == "passed")
        return None

    @property
    def costs(self) -> tuple[Cost, Cost] | None:
        baseline, candidate = (each.cost if isinstance(each, Probed) else None for each in self.results)
        return (baseline, candidate) if baseline and candidate else None

    @property
    def amounts(self) -> tuple[float, float] | None:
        return comparable(*both) if (both := self.costs) else None

    def added_to(self, found: S, margin: float) -> S:
        if self.difference is not None:
            found = found.after(self.difference, self.amounts, margin)
        return found.at_planned_size() if self.completes else found


def planned(trial: TrialStep, results: Mapping[str, Result], after: int = 0) -> Iterator[Pair]:
    """The pairs of an arranged trial, without the first `after`."""
    arranged = results[trial.name].expect(Arranged)
    positions, size = sorted(arranged.tasks), trial.cost_read_after or trial.trial.rollouts // 2
    for index in range(after, trial.trial.rollouts // 2):
        task, tries = positions[schedule.task_at(len(positions), arranged.seed, index)], []
        for repeat in range(MAX_ATTEMPTS):
            baseline, candidate = _rollouts(trial, index + 1, repeat, task)
            tries.append((baseline, candidate))
            found = results.get(baseline.name), results.get(candidate.name)
            if None in found or not any(isinstance(result, Errored) for result in found):
                break
        yield Pair(index + 1, task, tries, found, completes=index + 1 == size)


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
        tally = pair.added_to(tally, trial.trial.margin).model_copy(update={"pairs": pair.number})
        if pair.difference is None:
            error = next(result for result in pair.results if isinstance(result, Errored))
            tally = tally.model_copy(update={"lost": (*tally.lost, pair.number), "error": error})
            continue
        is_new = pair.number > trial.continued_after
        is_settled = tally.settles(trial.trial.require) and not _awaits_cost(trial.trial, tally)
        if is_new and (is_settled or _is_futile(trial.trial, tally)):
            tally = tally.model_copy(update={"verdict": tally.on_passes})
    return added, tally


def _awaits_cost(trial: Trial, tally: Tally) -> bool:
    """Whether the remaining pairs would show a saving, if they went like those so far."""
    is_open = trial.awaits_cost and tally.no_worse and tally.costs.verdict == "inconclusive"
    return is_open and tally.costs.heads_for_cheaper(trial.rollouts // 2 - tally.pairs)


def _lost_too_many(tally: Tally) -> bool:
    return series.are_too_many(len(tally.lost), tally.pairs)


def _is_passes_only(trial: Trial, found: Standing) -> bool:
    """Release 0.1.0 measured no cost and tested only passes. Its trials keep their length and their interval."""
    return not (trial.require or found.costs.pairs)


def _is_futile(trial: Trial, tally: Tally) -> bool:
    """A trial that was too short for any verdict from the start was asked for as it is, so it runs whole."""
    if _is_passes_only(trial, tally) or _lost_too_many(tally):
        return False
    most, goal = trial.rollouts // 2, (trial.require, trial.margin)
    return not tally.can_settle(*goal, most - tally.pairs) and Standing().can_settle(*goal, most)


def counted(trial: TrialStep, results: Mapping[str, Result]) -> list[Pair]:
    """The pairs that the verdict rests on, and those among them that errored."""
    return _count(trial, results, Tally())[0]


def standing(done: Sequence[Pair], trial: Trial) -> Standing:
    found = Standing()
    for pair in done:
        found = pair.added_to(found, trial.margin)
    if found.scored and _is_passes_only(trial, found):
        low, _ = betting.interval(found.wins, found.losses, found.scored)
        return found.model_copy(update={"no_worse": low > -trial.margin})
    return found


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


def play(board: Board, trial: TrialStep) -> betting.Verdict:
    """Keep the run's slots busy with pairs until there is a verdict. Tallied pairs are not read again."""
    board.require(trial)
    # Continuing a trial changes its stored step.
    trial = board.results.steps[trial.name].expect(TrialStep)
    added, tally = _count(trial, board.results, board.tallies.get(trial.label, Tally()))
    board.tallies[trial.label] = tally
    board.tallied += [step.name for pair in added for rollouts in pair.tries for step in rollouts]
    if tally.verdict:
        return tally.verdict
    most = trial.trial.rollouts // 2
    if _lost_too_many(tally) or len(tally.lost) == most:
        last_tries = (_rollouts(trial, pair, MAX_ATTEMPTS - 1, task=0) for pair in tally.lost)
        blamed = [step.name for rollouts in last_tries for step in rollouts]
        board.end = End("failed", error=tally.error, blamed=blamed)
        raise Waiting
    if tally.pairs == most:
        board.tallies[trial.label] = tally.model_copy(update={"verdict": tally.on_passes})
        return tally.on_passes

    room = board.width // 2 + 1
    ahead = _LOOKAHEAD * room
    if board.on_free_slots:
        ahead = min(ahead, schedule.most_ahead(tally.pairs))
    for pair in islice(planned(trial, board.results, tally.pairs), ahead):
        # Neither side is always the first to start.
        board.run(pair.tries[-1][:: 1 if pair.number % 2 else -1])
        room -= not pair.finished
        if not room:
            break
    raise Waiting
