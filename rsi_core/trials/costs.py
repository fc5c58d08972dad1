"""A sequential test of the pairs' costs, which may be checked after every pair.

A gambler bets on the share of a pair's cost that one side saves, and wins by multiplying their money by twenty.
That share is bounded, so it understates a rollout that runs away. A verdict therefore also needs a saving in total
that such rollouts cannot explain. Every reading is a chance of having met too few of them, so only one reading, at
the trial's planned size, is lenient. docs/explanation/statistics.md has the assumptions.
"""

from collections.abc import Sequence
from math import exp, inf, log, sqrt
from typing import NamedTuple

from rsi_core.trials.betting import GOAL
from rsi_core.trials.requirements import CostVerdict

# The fewest pairs for a verdict at the planned size, and at any other reading.
FEWEST_PAIRS, EARLIEST_STOP = 40, 60
# The bold purse suits savings of 15% and more. The timid one finds smaller ones in a long trial.
_BOLD_STAKE, _TIMID_STAKE, _TIMID_SHARE = 0.99, 0.25, 0.02
# Costs are raised to this power before they are compared, which suits a saving of 20%.
_POWER = 1.15
# At any reading, the saving must be this many times the root of the squared losses.
_STRICT = 7
# What a rollout costs beyond so many times its partner is its overrun.
_RUNAWAY = 2.2
# At the planned size, the saving must cover the overruns so many times, over the root of the pairs beyond these.
_COVER, _UNCOUNTED = 30, 36
# The interval is sought among the ratios up to this, and down to its inverse.
_WIDEST = 1000


class Bet(NamedTuple):
    """The evidence that one side costs less than the other."""

    # The logarithms of the two purses.
    bold: float = log(1 - _TIMID_SHARE)
    timid: float = log(_TIMID_SHARE)
    won: bool = False
    saved: float = 0
    squared_losses: float = 0
    overruns: float = 0
    # Whether the lenient reading found a saving. That stands for as long as the overruns stay covered.
    granted: bool = False

    def after(self, own: float, other: float) -> "Bet":
        saving = other - own
        mine, theirs = own**_POWER, other**_POWER
        share = (theirs - mine) / (theirs + mine) if saving else 0
        bold, timid = self.bold + log(1 + _BOLD_STAKE * share), self.timid + log(1 + _TIMID_STAKE * share)
        return Bet(
            bold,
            timid,
            self.won or exp(bold) + exp(timid) > exp(GOAL),
            self.saved + saving,
            self.squared_losses + min(0, saving) ** 2,
            self.overruns + max(0, own - _RUNAWAY * other),
            self.granted,
        )

    def at_planned_size(self, pairs: int) -> "Bet":
        return self._replace(granted=self.won and self.covers(pairs))

    def covers(self, pairs: int) -> bool:
        return self.saved * sqrt(pairs - _UNCOUNTED) > _COVER * self.overruns

    def times_to_win(self) -> float:
        """How many times the pairs so far it would take, if further ones went like them."""
        purses = ((self.bold, Bet().bold), (self.timid, Bet().timid))
        times = min((GOAL - start) / (now - start) if now > start else inf for now, start in purses)
        return 1 if self.won else times

    def holds(self, pairs: int) -> bool:
        strictly = self.won and pairs >= EARLIEST_STOP and self.saved > _STRICT * sqrt(self.squared_losses)
        return strictly or (self.granted and self.covers(pairs))


class Costs(NamedTuple):
    # A rollout from a release that did not measure costs leaves its pair out.
    pairs: int = 0
    cheaper: Bet = Bet()
    dearer: Bet = Bet()
    # How many pairs the lenient reading had, once it has been made.
    read_at: int | None = None

    def after(self, baseline: float, candidate: float) -> "Costs":
        cheaper, dearer = self.cheaper.after(candidate, baseline), self.dearer.after(baseline, candidate)
        return Costs(self.pairs + 1, cheaper, dearer, self.read_at)

    def at_planned_size(self) -> "Costs":
        if self.pairs < FEWEST_PAIRS:
            return self
        cheaper, dearer = (bet.at_planned_size(self.pairs) for bet in (self.cheaper, self.dearer))
        return Costs(self.pairs, cheaper, dearer, self.pairs)

    @property
    def verdict(self) -> CostVerdict:
        if self.cheaper.holds(self.pairs):
            return "cheaper"
        return "dearer" if self.dearer.holds(self.pairs) else "inconclusive"

    def can_be_cheaper(self, more: int) -> bool:
        """False only if no outcome of so many more pairs could give that verdict."""
        bet = self.cheaper
        most = log(2) + max(bet.bold, bet.timid) + more * log(1 + _BOLD_STAKE)
        fewest = FEWEST_PAIRS if self.read_at is None else EARLIEST_STOP
        return bet.granted or (self.pairs + more >= fewest and (bet.won or most > GOAL))

    def can_be_dearer(self, more: int) -> bool:
        return self._replace(cheaper=self.dearer, dearer=self.cheaper).can_be_cheaper(more)

    def pairs_to_cheaper(self) -> float:
        """How many more pairs like those so far it would take."""
        bet = self.cheaper
        if bet.holds(self.pairs):
            return 0
        if bet.saved <= 0:
            return inf
        times = max(bet.times_to_win(), bet.squared_losses * (_STRICT / bet.saved) ** 2)
        return max(times * self.pairs, EARLIEST_STOP) - self.pairs

    def heads_for_cheaper(self, more: int) -> bool:
        """Whether so many more pairs like those so far, which complete the trial, would give that verdict."""
        bet, size = self.cheaper, self.pairs + more
        is_read = self.read_at is None and size >= FEWEST_PAIRS
        leniently = is_read and bet.covers(size) and bet.times_to_win() * self.pairs <= size
        return leniently or self.pairs_to_cheaper() <= more


def ratio(pairs: Sequence[tuple[float, float]]) -> float | None:
    """The candidate's total cost over the baseline's. Each pair has the baseline's first."""
    baseline = sum(pair[0] for pair in pairs)
    return sum(pair[1] for pair in pairs) / baseline if baseline else None


def interval(pairs: Sequence[tuple[float, float]], read_at: int | None) -> tuple[float, float] | None:
    """The ratios that the test does not refute, if they are bounded. It excludes 1 exactly when there is a verdict."""
    if len(pairs) < FEWEST_PAIRS or (high := _upper_end(pairs, read_at)) == inf:
        return None
    return 1 / _upper_end([(candidate, baseline) for baseline, candidate in pairs], read_at), high


def _upper_end(pairs: Sequence[tuple[float, float]], read_at: int | None) -> float:
    def refutes(claim: float) -> bool:
        bet = Bet()
        for number, (other, own) in enumerate(pairs, 1):
            bet = bet.after(own, claim * other)
            if number == read_at:
                bet = bet.at_planned_size(number)
        return bet.holds(len(pairs))

    # The verdict's own test picks the side of 1, so that rounding cannot make the interval contradict the verdict.
    kept, refuted = (1 / _WIDEST, 1 - 1e-9) if refutes(1) else (1, _WIDEST)
    while refuted / kept > 1.001:
        middle = sqrt(kept * refuted)
        kept, refuted = (kept, middle) if refutes(middle) else (middle, refuted)
    return refuted if refuted < _WIDEST else inf
