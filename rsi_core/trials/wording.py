"""What is said about a trial, the same in the terminal, in Markdown and at the gate."""

from rsi_core.text import count, one_line
from rsi_core.trials import power
from rsi_core.trials.views import TrialSummary

SCOPE = "The verdict is about this suite: other work may fare differently."


def points(difference: float) -> str:
    """Rounding never moves a figure to zero, where it would seem to contradict a verdict."""
    value = 100 * difference
    return f"{value:+.0f}" if abs(value) >= 1 else f"{value:+.1g}" if value else "0"


def finding(trial: TrialSummary) -> str:
    low, high = map(points, trial["interval"])
    interval = f"{trial['confidence']:.0%} interval {low} to {high}"
    return (
        f"{points(trial['difference'])} points in pass rate ({interval}) over {count(trial['pairs'], 'pair')}"
    )


def tampering(trial: TrialSummary) -> str:
    found, rollouts = trial["tampering"], count(trial["pairs"], "rollout")
    if not (found["baseline"] or found["candidate"]):
        return "Neither side tampered with a check."
    return (
        f"The candidate tampered with its check in {found['candidate']} of {rollouts}, and the baseline in "
        f"{found['baseline']}: {one_line(', '.join(found['files']), 200)}. The checks ran without those changes."
    )


def reach(max_rollouts: int) -> str:
    """What the budget can detect."""
    pairs, fewest = max_rollouts // 2, power.fewest_pairs()
    if pairs < fewest:
        return f"{count(pairs, 'pair')} can give no verdict: that takes at least {2 * fewest} rollouts."
    if (gain := power.detectable(pairs)) is None:
        return f"{pairs} pairs show only a change that turns nearly every failure into a pass."
    return (
        f"{pairs} pairs detect a gain of {100 * gain:.0f} points from a pass rate of 50%, "
        f"{power.POWER:.0%} of the time. A smaller one will mostly read as inconclusive."
    )


def wear(earlier_trials: int) -> str:
    if not earlier_trials:
        return "This is the suite's first trial."
    return (
        f"This suite has already judged {count(earlier_trials, 'trial')}. "
        "Up to one in twenty changes that do nothing reads as better, so renew it now and then."
    )
