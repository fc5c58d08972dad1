"""Keeping a search and its closing trial within the run's caps on money and time."""

from collections.abc import Callable
from dataclasses import dataclass

from rsi_core.errors import DollarCapTooLow, TimeCapTooLow
from rsi_core.forecast.arithmetic import enough
from rsi_core.forecast.views import Forecast
from rsi_core.search import budget
from rsi_core.search.state import Left, State
from rsi_core.settings.schema import Settings
from rsi_core.text import dollars
from rsi_core.trials.power import fewest_pairs

# The share of the time left that a search plans with, since rollouts vary. It keeps such a margin of money itself.
_PLANNED = 0.8


@dataclass(frozen=True)
class Used:
    rollouts: int
    # As the run's caps count them.
    usd: float
    seconds: float


def require_room(most: int, forecast: Forecast) -> None:
    """Raises if the forecast of `most` rollouts shows that a cap has no room for a verdict."""
    for short in forecast["shortfalls"]:
        is_money = short["cap"] == "maxUsd"
        least = (forecast["usd"] if is_money else forecast["minutes"]) * budget.fewest_rollouts() / most
        if short["value"] < least:
            raise _too_low(is_money, short["value"], least, forecast)


def _too_low(is_money: bool, cap: float, least: float, forecast: Forecast) -> DollarCapTooLow | TimeCapTooLow:
    have, need = (dollars(each) if is_money else f"{each:.3g} minutes" for each in (cap, least))
    message = (
        f"The cap of {have} is too low for a verdict, so nothing was spent. The smallest search with its trial has "
        f"{budget.fewest_rollouts()} rollouts, which would take about {need}."
    )
    terminal = f"Give {'--max-usd' if is_money else '--max-minutes'} {enough(least):g} or more."
    page = f"Give it a cap of {enough(least):g} {'dollars' if is_money else 'minutes'} or more."
    if any(unit["basis"] == "typical" for unit in forecast["units"] if unit["work"] == "probe"):
        terminal += " That assumes a typical rollout. One `rsi probe` measures this project's."
        page += " That assumes a typical rollout. One probe measures this project's."
    return (DollarCapTooLow if is_money else TimeCapTooLow)(message, terminal=terminal, page=page)


def decide_within(
    decide: Callable[[Left], State], most: int, aside: int, used: Used, settings: Settings
) -> State:
    """A decision after the first, from what rollouts have really taken. The search may not plan with those `aside`.

    Raises if only a cap keeps the search from having anything to try. A run with a higher cap then goes on from here.
    """
    rollouts = in_time = most - aside - used.rollouts
    if used.seconds:
        seconds = _PLANNED * (60 * settings.max_run_minutes - used.seconds)
        in_time = max(0, min(rollouts, int(seconds * used.rollouts / used.seconds) - aside))
    usd = max(0, settings.max_usd - used.usd * (1 + aside / used.rollouts)) if used.usd else None
    state = decide(Left(rollouts=in_time, usd=usd))
    if not _is_fruitless(state) or _is_fruitless(decide(Left(rollouts=rollouts))):
        return state
    why = "leaves too little for more of the search and a closing trial"
    if in_time < rollouts and _is_fruitless(decide(Left(rollouts=in_time))):
        raise TimeCapTooLow(f"The run's cap of {settings.max_run_minutes:g} minutes {why}.")
    raise DollarCapTooLow(
        f"The run has spent {dollars(used.usd)}, and its cap of {dollars(settings.max_usd)} {why}."
    )


def _is_fruitless(state: State) -> bool:
    return state.end is not None and not (state.end.kept and state.end.trial_rollouts >= 2 * fewest_pairs())
