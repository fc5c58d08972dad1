"""The sentences about a forecast, which the terminal and the dashboard share."""

from collections.abc import Mapping, Sequence

from rsi_core.forecast.views import TYPICAL_TURNS, BatchForecast, Forecast, Shortfall, Unit
from rsi_core.text import count, dollars
from rsi_core.wire.views import RunView

FLAGS = {"maxUsd": "--max-usd", "maxRunMinutes": "--max-minutes"}
MEMBER_FLAGS = FLAGS | {"maxUsd": "--repo-max-usd"}
_NOUNS = {"probe": "probe", "baseline": "probe", "editor": "editor", "rewrite": "prompt"}


def latest(run: RunView) -> Forecast | None:
    return run["corrected_forecast"] or run["forecast"]


def summary(forecast: Forecast) -> str:
    """The totals, the models, and where the figures come from."""
    units = forecast["units"]
    if any(unit["work"] == "baseline" for unit in units):
        basis = ". ".join(_basis(unit, f" on {unit['model']}") for unit in units)
    else:
        basis = _basis(units[0])
    return f"{'up to ' if forecast['at_most'] else ''}{totals(forecast)}. {basis}."


def totals(forecast: Forecast | BatchForecast) -> str:
    models, time = " and ".join(forecast["models"]), duration(forecast["minutes"] * 60)
    if not (usd := forecast["usd"]):
        return f"about {time} on {models}, at no cost"
    notional = forecast["notional_usd"]
    label = " notional" if notional == usd else f" ({dollars(notional)} notional)" if notional else ""
    return f"about {dollars(usd)}{label} and {time} on {models}"


def uncovered(shortfalls: Sequence[Shortfall], subject: str = "run") -> str:
    caps = " and ".join(f"{_amount(each)} ({each['source']})" for each in shortfalls)
    return f"The {subject}'s {'caps' if len(shortfalls) > 1 else 'cap'} of {caps} cannot cover the forecast."


def warning(shortfalls: Sequence[Shortfall], subject: str = "run", flags: Mapping[str, str] = FLAGS) -> str:
    return f"{uncovered(shortfalls, subject)} It may stop unfinished without {remedy(shortfalls, flags)}."


def remedy(shortfalls: Sequence[Shortfall], flags: Mapping[str, str] = FLAGS) -> str:
    """The options that set caps which cover the forecast."""
    return " ".join(f"{flags[each['cap']]} {each['enough']:.10g}" for each in shortfalls)


def _amount(shortfall: Shortfall) -> str:
    return dollars(shortfall["value"]) if shortfall["cap"] == "maxUsd" else f"{shortfall['value']:g} minutes"


def _basis(unit: Unit, on_model: str = "") -> str:
    noun, measured, time = _NOUNS[unit["work"]], unit["measured"], duration(unit["seconds"])
    source = {
        "this_run": f"this run's {count(measured, f'finished {noun}')}",
        "earlier_runs": f"{count(measured, f'earlier {noun}')} of this project",
        "other_models": f"{count(measured, f'earlier {noun}')} of this project on other models",
        "sessions": f"{count(measured, 'recorded session')} of this project",
        "typical": f"a typical probe of {TYPICAL_TURNS} turns" if noun == "probe" else "a typical one",
    }[unit["basis"]]
    each = f"{dollars(unit['usd'])} and {time}" if unit["usd"] else time
    return f"One {noun}{on_model} takes {each}, going by {source}"


def duration(seconds: float) -> str:
    return count(max(1, round(seconds)), "second") if seconds < 90 else count(round(seconds / 60), "minute")
