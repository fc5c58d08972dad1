"""What a trial's pairs show so far about passes and cost, and whether more of them are worth running."""

from math import ceil, inf, log
from typing import Self

from rsi_core.limits import MAX_ROLLOUTS
from rsi_core.record import Record
from rsi_core.settings.requirement import Requirement
from rsi_core.trials import betting, requirements
from rsi_core.trials.betting import GOAL, Conclusion, Verdict
from rsi_core.trials.costs import Costs
from rsi_core.trials.requirements import REQUIREMENTS

# The bet against a loss begins as if it had seen so many pairs, of which this share did not tie.
_PRIOR_PAIRS, _PRIOR_UNTIED = 25, 0.24
# Staking a little less than is best for equal sides suits a small true loss too.
_CAUTION = 0.9
# The most of its money that it can lose on one pair.
_MOST_AT_RISK = 0.75
# How far an interval's end lies from a value that it excludes.
_STEP = 1e-9


class Standing(Record):
    """Its size does not grow with the pairs. Give them in their planned order, all with the same margin."""

    scored: int = 0
    wins: int = 0
    losses: int = 0
    # Whether the bet on the candidate has ever reached its goal.
    gain_shown: bool = False
    # The logarithm of the money that is bet against a loss of the margin. Betting ends at the goal.
    against_loss: float = 0
    no_worse: bool = False
    costs: Costs = Costs()

    def after(self, difference: int, cost: tuple[float, float] | None, margin: float) -> Self:
        """`cost` has the baseline's first."""
        scored, wins, losses = self.scored + 1, self.wins + (difference > 0), self.losses + (difference < 0)
        verdict, money = betting.verdict_at(wins, losses), self.against_loss
        if money <= GOAL:
            money += log(1 + self._stake(margin) * (difference + margin))
        gain_shown = self.gain_shown or verdict == "better"
        no_loss = money > GOAL and wins - losses > -margin * scored and verdict != "worse"
        changed = {
            "scored": scored,
            "wins": wins,
            "losses": losses,
            "gain_shown": gain_shown,
            "against_loss": money,
            "no_worse": no_loss or (gain_shown and wins > losses),
            "costs": self.costs.after(*cost) if cost else self.costs,
        }
        return self.model_copy(update=changed)

    def at_planned_size(self) -> Self:
        return self.model_copy(update={"costs": self.costs.at_planned_size()})

    def _stake(self, margin: float, more_ties: int = 0) -> float:
        """What makes the money grow fastest if the sides are equal: the fewer pairs tie, the less is staked."""
        untied = self.wins + self.losses + _PRIOR_PAIRS * _PRIOR_UNTIED
        variance = untied / (self.scored + more_ties + _PRIOR_PAIRS)
        return min(_CAUTION * margin / (variance + margin**2), _MOST_AT_RISK / (1 - margin))

    @property
    def on_passes(self) -> Verdict:
        """A trial that goes on after `better`, for the sake of cost, keeps that verdict while the candidate leads."""
        if self.gain_shown and self.wins > self.losses:
            return "better"
        return betting.verdict_at(self.wins, self.losses) or "inconclusive"

    @property
    def met(self) -> set[Requirement]:
        return requirements.met(self.on_passes, self.costs.verdict, self.no_worse)

    def settles(self, require: Requirement | None) -> bool:
        """Whether the trial has its answer."""
        if require == "cheaper":
            cost = self.costs.verdict
            return self.on_passes == "worse" or cost == "dearer" or (cost == "cheaper" and self.no_worse)
        return self.on_passes != "inconclusive" or (require == "no-worse" and self.no_worse)

    def can_settle(self, require: Requirement | None, margin: float, more: int) -> bool:
        """False only if no outcome of so many more pairs could meet the requirement, or give `worse`.

        Without a requirement, any verdict on cost counts, and so does a "no worse" that is yet to be shown.
        """
        if self.losses + more >= betting.wins_needed(self.wins):
            return True
        gain = self.gain_shown or self.wins + more >= betting.wins_needed(self.losses)
        no_loss = gain or self.against_loss + more * log(1 + self._stake(margin, more) * (1 + margin)) > GOAL
        cheaper = self.costs.can_be_cheaper(more)
        if require is None:
            return gain or (no_loss and not self.no_worse) or cheaper or self.costs.can_be_dearer(more)
        return {"better": gain, "no-worse": no_loss, "cheaper": no_loss and cheaper}[require]

    def conclusion(self, margin: float) -> Conclusion:
        """The interval excludes 0 exactly when there is a verdict, and the margin exactly when it is no worse."""
        if not self.scored:
            return betting.conclude([])
        low, high = betting.interval(self.wins, self.losses, self.scored)
        if self.on_passes == "better":
            low = max(low, _STEP)
        low = max(low, _STEP - margin) if self.no_worse else min(low, -margin)
        return Conclusion(self.on_passes, self.scored, (self.wins - self.losses) / self.scored, (low, high))

    def more_rollouts(self, margin: float) -> dict[Requirement, int | None]:
        """For each requirement that is not met, about how many more rollouts like those so far would meet it.

        None means more than a trial can have.
        """
        better = betting.pairs_to_better(self.wins, self.losses, self.scored)
        no_worse = 0 if self.no_worse else min(better, self._pairs_to_no_loss(margin))
        cheaper = max(no_worse, self.costs.pairs_to_cheaper())
        pairs = {"better": better, "cheaper": cheaper, "no-worse": no_worse}
        room = MAX_ROLLOUTS // 2 - self.scored
        return {
            each: 10 * max(1, ceil(pairs[each] / 5)) if pairs[each] <= room else None
            for each in REQUIREMENTS
            if each not in self.met
        }

    def _pairs_to_no_loss(self, margin: float) -> float:
        counts = {1: self.wins, 0: self.scored - self.wins - self.losses, -1: self.losses}
        stake = self._stake(margin)
        growth = sum(times * log(1 + stake * (difference + margin)) for difference, times in counts.items())
        return (GOAL - self.against_loss) * self.scored / growth if growth > 0 else inf
