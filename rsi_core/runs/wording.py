"""What is said about a run and its review, the same in the terminal and on the dashboard."""

from rsi_core.text import advice, count, dollars
from rsi_core.wire.views import Review, RunSummary, RunView

# When a run that a shared cap ended can go on, and the admin's command that raises that cap.
_SHARED_CAPS = {
    "monthly_usd": ("next month", "team set TEAM --monthly-usd N"),
    "daily_usd": ("after midnight UTC", "cap --daily-usd N"),
}


def standing(run: RunSummary) -> str:
    """One word for a list. A trial, a score and a lint have the outcome `probed` too."""
    if run["outcome"] == "probed":
        return "finished"
    return "reverted" if run["outcome"] == "adopted" and run["reverted"] else run["outcome"] or run["state"]


def shared_cap(run: RunView) -> str | None:
    """The way on for a run that its team's or the cluster's cap ended."""
    found = run["reason"] and _SHARED_CAPS.get(run["reason"]["code"])
    return f"It can go on {found[0]}, or {advice.RAISE_CAP.format(command=found[1])}." if found else None


def unchanged(run: RunView) -> str | None:
    """Why a run that ended well offers nothing."""
    if run["outcome"] != "unchanged" or run["reason"]:
        return None
    if run["counts"] == "candidates" or run["pruning"] or run["search"]:
        return "No change is offered."
    others = f" These finals differ, and can be adopted by label: {', '.join(run['candidates'])}."
    return (
        f"The selected harness is the one that the project already has.{others if run['candidates'] else ''}"
    )


def held(run: RunView) -> str | None:
    is_held = run["hold"] and run["outcome"] == "pending"
    return f"It is not adopted unseen, because {run['hold']}." if is_held else None


def uncertain(run: RunView) -> str | None:
    usd = run["uncertain_usd"]
    return f"up to {dollars(usd)} more, for calls whose usage was not reported" if usd else None


def details(run: RunView) -> dict[str, str]:
    """By name, the facts that the run has besides its standing."""
    usd, minutes, before = run["caps"]["maxUsd"], run["caps"]["maxRunMinutes"], run["comparison"]
    identity = {True: ", as R = 4k and P = 3k require", False: ", which breaks R = 4k, P = 3k", None: ""}
    parts = run["usd_by_role"] | {
        "of which estimated": run["estimated_usd"],
        "of which repeated": run["repeated_usd"],
        "reserved": run["reserved_usd"],
    }
    facts = {
        "caps": f"{dollars(usd['value'])} ({usd['source']}), {minutes['value']:g} minutes ({minutes['source']})",
        "ledger": run["counts"] == "probes"
        and f"{run['rollouts']} rollouts, {run['proposals']} proposals{identity[run['identity_holds']]}; "
        f"{run['retries']} retries, {run['fallbacks']} fallbacks",
        "spend": ", ".join(f"{name} {dollars(part)}" for name, part in parts.items() if part),
        "uncertain": uncertain(run),
        "diversity": run["diversity"] is not None
        and f"{run['diversity']:.2f} (0: all proposals alike; 1: none)",
        "judge": run["judge"],
        "selected": run["selected"],
        "held": run["outcome"] == "pending" and run["hold"],
        "adoption": run["adoption"] and f"{run['adoption']}, as {run['entry']}",
        "reflector": run["reflector"],
        "compared": before
        and f"per reference probe, {before['tool_errors']:g} tool errors and {before['rework']:g} rework; "
        f"run {before['run']} had {before['previous_tool_errors']:g} and {before['previous_rework']:g}",
    }
    return {name: str(fact) for name, fact in facts.items() if fact}


def sign(review: Review) -> str | None:
    """What speaks for a change. A search has its conclusion in place of this."""
    benefit = review.get("benefit")
    return benefit["text"] if benefit and benefit["shown"] and "search" not in review else None


def extent(review: Review, reverting: bool) -> str:
    files = count(len(review["files"]), "file") + (f" of {review['branch']}" if review["branch"] else "")
    # The label of `rsi bulk apply` would give "change changes".
    name = review["label"] if review["label"] != "change" else "this" if reverting else "This"
    return f"{'Reverting ' if reverting else ''}{name} changes {files}"
