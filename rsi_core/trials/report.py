"""A trial's tables and remarks, the same in the terminal, in Markdown and on the dashboard."""

from rsi_core.text import count, dollars
from rsi_core.trials import wording
from rsi_core.trials.views import Arms, TrialView

CHANGES = ("harness file", "in the candidate")
MEANS = ("per rollout", "baseline", "candidate", "change")
TASKS = ("task", "pairs", "baseline passed", "candidate passed", "errored pairs")
ERRORED = ("errored pair", "task", "repeat", "error")


def _change(arms: Arms) -> str:
    return f"{arms['candidate'] / arms['baseline'] - 1:+.0%}" if arms["baseline"] else "-"


def means(trial: TrialView) -> list[tuple[str, ...]]:
    rate, usd, tokens, turns = trial["pass_rate"], trial["usd"], trial["tokens"], trial["turns"]
    points = f"{wording.points(trial['difference'])} points"
    return [
        ("passed", f"{rate['baseline']:.0%}", f"{rate['candidate']:.0%}", points),
        ("dollars billed", dollars(usd["baseline"]), dollars(usd["candidate"]), _change(usd)),
        ("tokens", f"{tokens['baseline']:,.0f}", f"{tokens['candidate']:,.0f}", _change(tokens)),
        ("turns", f"{turns['baseline']:.1f}", f"{turns['candidate']:.1f}", _change(turns)),
    ]


def tasks(trial: TrialView) -> list[tuple[object, ...]]:
    return [(t["id"], t["pairs"], t["baseline"], t["candidate"], t["errored"]) for t in trial["tasks"]]


def errored(trial: TrialView) -> list[tuple[object, ...]]:
    return [
        (each["pair"], each["task"], "counted" if each["repeated"] else "errored too", each["error"])
        for each in trial["errored"]
    ]


def bill(trial: TrialView) -> str:
    """Why the table's dollars differ from the cost that the verdict is about. Empty where they agree."""
    usd, ratio = trial["usd"], trial["cost_ratio"]
    if ratio is None or trial["cost_unit"] != "usd" or not usd["baseline"]:
        return ""
    if round(100 * usd["candidate"] / usd["baseline"]) == round(100 * ratio):
        return ""
    return (
        f"The bill differs, at {_change(usd)}, since it depends on which rollout warmed the provider's prompt cache, "
        "and on calls that broke. Cost prices each rollout as if it had a cache of its own."
    )


def nothing_passed(trial: TrialView) -> str:
    is_blind = trial["pairs"] and not any(trial["pass_rate"].values())
    return wording.NOTHING_PASSED if is_blind else ""


def remarks(trial: TrialView) -> list[str]:
    """What a reader must know besides the verdicts. `nothing_passed` goes before these."""
    found = [
        wording.outlook(trial),
        trial["pairs"] and wording.tampering(trial),
        f"{count(trial['rollouts'], 'rollout')} of at most {trial['max_rollouts']} count. The seed is {trial['seed']}.",
        trial["left_out"] and f"Left out, as the candidate was made from it: {', '.join(trial['left_out'])}.",
        trial["verdict"] in ("better", "worse")
        and "An early stop overstates the difference: go by the interval.",
        trial["verdict"] == "inconclusive"
        and trial["require"] in (None, "better")
        and wording.reach(trial["max_rollouts"]),
        wording.of_tasks(trial),
    ]
    return [str(remark) for remark in found if remark]
