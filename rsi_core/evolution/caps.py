"""Keeping a search and its closing trial within the caps on money and time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rsi_core.errors import DollarCapTooLow, RsiError, TimeCapTooLow
from rsi_core.forecast.arithmetic import enough
from rsi_core.forecast.views import Forecast
from rsi_core.limits import MAX_CAP
from rsi_core.search import budget
from rsi_core.search.state import Left, State
from rsi_core.text import dollars
from rsi_core.trials.power import fewest_pairs

# The share of the time left that a search plans with, since rollouts vary. It keeps such a margin of money itself.
_PLANNED = 0.8
# Each cap that is tried, to find the least that would do, is so much higher than the last.
_RAISE = 1.2
_NO_ROOM = "leaves too little for more of the search and a closing trial."


@dataclass(frozen=True)
class Purse:
    """A cap on dollars, as one search sees it."""

    # As in `CapBalance`.
    code: str
    name: str
    # The search's part of what is unspent, and what it has taken so far.
    left: float
    spent: float
    counts_notional: bool

    @property
    def is_shared(self) -> bool:
        return self.code != DollarCapTooLow.code


@dataclass(frozen=True)
class Used:
    rollouts: int
    # As the run's cap counts them, and that cap.
    seconds: float
    max_minutes: float
    # None while the run has cost nothing.
    purse: Purse | None


def tightest(purses: Sequence[Purse]) -> Purse | None:
    """The one that the search would empty first. Not all empty at one rate, since some leave out notional dollars."""
    return min((each for each in purses if each.spent), key=lambda each: each.left / each.spent, default=None)


def require_room(most: int, forecast: Forecast, purses: Sequence[Purse] = ()) -> None:
    """Raises if the forecast of `most` rollouts shows that a cap has no room for a verdict."""
    smallest = budget.fewest_rollouts() / most
    for short in forecast["shortfalls"]:
        is_money = short["cap"] == "maxUsd"
        least = smallest * (forecast["usd"] if is_money else forecast["minutes"])
        if short["value"] < least:
            raise _too_low(is_money, short["value"], least, forecast)
    for purse in purses:
        least = smallest * (forecast["usd"] - (0 if purse.counts_notional else forecast["notional_usd"]))
        if purse.is_shared and least and purse.left < least:
            raise _shared_too_low(purse, f"leaves too little for a verdict, {_smallest(dollars(least))}")


def _smallest(need: str) -> str:
    return (
        f"so nothing was spent. The smallest search with its trial has {budget.fewest_rollouts()} rollouts, "
        f"which would take about {need}."
    )


def _shared_too_low(purse: Purse, why: str) -> RsiError:
    """It gives no amount that is left, which would tell one team what the others spend."""
    return RsiError.from_code(purse.code, f"The run stopped because {purse.name} {why}")


def _too_low(is_money: bool, cap: float, least: float, forecast: Forecast) -> RsiError:
    have, need = (dollars(each) if is_money else f"{each:.3g} minutes" for each in (cap, least))
    is_typical = any(unit["basis"] == "typical" for unit in forecast["units"] if unit["work"] == "probe")
    message = f"The cap of {have} is too low for a verdict, {_smallest(need)}"
    return _asking_for(least, is_money, message, is_typical=is_typical)


def _asking_for(least: float, is_money: bool, message: str, *, is_typical: bool = False) -> RsiError:
    terminal = f"Give {'--max-usd' if is_money else '--max-minutes'} {enough(least):.10g} or more."
    page = f"Give it a cap of {enough(least):.10g} {'dollars' if is_money else 'minutes'} or more."
    if is_typical:
        terminal += " That assumes a typical rollout. One `rsi probe` measures this project's."
        page += " That assumes a typical rollout. One probe measures this project's."
    return (DollarCapTooLow if is_money else TimeCapTooLow)(message, terminal=terminal, page=page)


def decide_within(
    decide: Callable[[Left], State], most: int, aside: int, used: Used, note: Callable[[str], None]
) -> State:
    """A decision after the first, from what rollouts have really taken. The search may not plan with those `aside`.

    Raises if only a cap keeps the search from having anything to try. A run with a higher cap then goes on from here.
    """
    rollouts, purse = most - aside - used.rollouts, used.purse

    def within(minutes: float | None = None, usd: float | None = None) -> State:
        """The decision under those caps on the whole run."""
        in_time = rollouts
        if minutes and used.seconds:
            seconds = _PLANNED * (60 * minutes - used.seconds)
            in_time = max(0, min(rollouts, int(seconds * used.rollouts / used.seconds) - aside))
        left = None if usd is None or not purse else max(0, usd - purse.spent * (1 + aside / used.rollouts))
        return decide(Left(rollouts=in_time, usd=left))

    minutes, usd = used.max_minutes, purse.spent + purse.left if purse else None
    state = within(minutes, usd)
    if not _is_fruitless(state) or _is_fruitless(within()):
        if purse and purse.is_shared and state.pruning and not within(minutes).pruning:
            note(f"{purse.name} cut the search short, so that enough is left for its closing trial")
        return state
    if purse is None or _is_fruitless(within(minutes)):
        message = f"The run's cap of {minutes:g} minutes {_NO_ROOM}"
        raise _asking_for(_least(minutes, within), False, message)
    if purse.is_shared:
        raise _shared_too_low(purse, _NO_ROOM)
    message = f"The run has spent {dollars(purse.spent)}, and {purse.name} {_NO_ROOM}"
    raise _asking_for(_least(purse.spent + purse.left, lambda cap: within(minutes, cap)), True, message)


def _least(cap: float, within: Callable[[float], State]) -> float:
    while cap < MAX_CAP and _is_fruitless(within(cap)):
        cap *= _RAISE
    return cap


def _is_fruitless(state: State) -> bool:
    return state.end is not None and not (state.end.kept and state.end.trial_rollouts >= 2 * fewest_pairs())
