"""What is said about a pruning, the same in the terminal, at the gate and on the dashboard."""

from collections.abc import Collection

from rsi_core.pruning.views import PartView, PruningView
from rsi_core.text import count, one_line
from rsi_core.text.advice import CHECK_TASKS, DECLINE_AND_PRUNE, KEEP_PARTS, SETTLE
from rsi_core.trials.views import TrialView
from rsi_core.trials.wording import points
from rsi_core.wire.views import RunView

HEADER = ("part", "", "tokens", "points it adds", "decision", "why")
_ORDER = ("cut", "kept", None, "not_tested", "protected")


def place(part: PartView) -> str:
    return f"{part['path']}:{part['line']}"


def in_order(pruning: PruningView, kept: Collection[str] = ()) -> list[PartView]:
    """What is cut comes first. The parts at the places `kept` stay among those."""
    return sorted(
        pruning["parts"], key=lambda part: 0 if place(part) in kept else _ORDER.index(part["decision"])
    )


def rows(pruning: PruningView) -> list[tuple[str, ...]]:
    return [
        (place(part), one_line(part["title"], 40), tokens(part), effect(part), decision(part), part["reason"])
        for part in in_order(pruning)
    ]


def decision(part: PartView) -> str:
    return (part["decision"] or "open").replace("_", " ")


def tokens(part: PartView) -> str:
    later = part["tokens_on_demand"]
    return f"{part['tokens']:,} (+{later:,} on demand)" if later else f"{part['tokens']:,}"


def effect(part: PartView) -> str:
    if part["effect"] is None or part["interval"] is None:
        return "-"
    # Whole points are all that the screening can tell apart.
    middle, low, high = (points(round(share, 2)) for share in (part["effect"], *part["interval"]))
    return f"{middle} ({low} to {high})"


def summary(pruning: PruningView) -> str:
    parts, rollouts = pruning["parts"], count(pruning["rollouts"], "rollout")
    if any(part["decision"] is None for part in parts):
        return f"The screening has had {rollouts} of at most {pruning['max_rollouts']}."
    if pruning["blind"]:
        whole = pruning["whole_rollouts"]
        among = f", and {pruning['whole_passed']} of the {whole} with the whole harness" if whole else ""
        return (
            f"Only {pruning['passed']} of {rollouts} passed{among}. So this suite shows nothing about the parts, and "
            f"none is cut. {CHECK_TASKS}, and add some that the agent can pass."
        )
    if not (cut := [part for part in parts if part["decision"] == "cut"]):
        return f"In {rollouts}, the screening found no part that can be cut."
    saved, total = (sum(part["tokens"] for part in each) for each in (cut, parts))
    later = sum(part["tokens_on_demand"] for part in cut)
    return (
        f"The lean harness lacks {len(cut)} of {count(len(parts), 'part')}: about {saved:,} of the {total:,} tokens in "
        f"each request{f', and {later:,} on demand' if later else ''}. The effects are from {rollouts}, with 90% "
        "intervals. They only choose what to cut: the trial makes the claim."
    )


def advice(run: RunView) -> str:
    """What to do about a lean harness that is held."""
    if not (run["outcome"] == "pending" and run["hold"] and run["trial"]) or run["fake"]:
        return ""
    number = run["run"]
    keep = KEEP_PARTS.format(run=number)
    if command := how_to_settle(run["trial"]):
        return f"{SETTLE.format(trial=command)} Or {keep}."
    again = DECLINE_AND_PRUNE.format(run=number)
    return f"Something that it cuts may be needed. {again} with more rollouts, or {keep}."


def how_to_settle(trial: TrialView) -> str | None:
    """The command that continues the closing trial, if that could lift the hold."""
    return None if trial["cost_verdict"] == "dearer" else trial["next"]
