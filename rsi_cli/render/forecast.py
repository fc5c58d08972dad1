"""The lines that tell a run's forecast as it goes."""

from rsi_core.forecast import wording
from rsi_core.text import count, dollars
from rsi_core.wire.views import RunView


def events(run: RunView) -> dict[str, str]:
    """Each line is under a key that stays the same, so that it is shown once."""
    if not (first := run["forecast"]):
        return {}
    lines = {"first forecast": f"Forecast: {wording.summary(first)}"}
    if corrected := run["corrected_forecast"]:
        # A correction is shown after 1 step, after 4, after 16, and so on.
        milestone = (corrected["units"][0]["measured"].bit_length() + 1) // 2
        lines[f"corrected forecast {milestone}"] = f"Corrected forecast: {wording.summary(corrected)}"
    if short := (corrected or first)["shortfalls"]:
        key = f"shortfalls {bool(corrected)} {[(each['cap'], each['value']) for each in short]}"
        lines[key] = f"warning: {wording.warning(short)}{_trial_reach(run)}"
    return lines


def _trial_reach(run: RunView) -> str:
    """How many rollouts a run's dollars pay for, and what a trial can detect with those."""
    forecast, cap = wording.latest(run), run["caps"]["maxUsd"]["value"]
    if run["counts"] != "rollouts" or not forecast or forecast["shortfalls"][0]["cap"] != "maxUsd":
        return ""
    from rsi_core.trials.wording import reach

    rollouts = int(cap / forecast["usd"] * sum(unit["steps"] for unit in forecast["units"]))
    detects = f" {reach(rollouts)}" if run["kind"] == "trial" else ""
    return f" {dollars(cap)} pays for about {count(rollouts, 'rollout')}.{detects}"
