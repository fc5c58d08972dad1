"""How runs and adoptions are shown."""

from datetime import datetime

from rsi_cli.output import say, wants_json
from rsi_cli.render.benefit import no_sign_for, show_no_sign
from rsi_cli.render.table import show_section, show_table
from rsi_core.forecast import wording as forecasts
from rsi_core.text import dollars, one_line
from rsi_core.wire.views import (
    UNFINISHED,
    AdoptionView,
    Offer,
    ProbeView,
    RunSummary,
    RunView,
    Spent,
    Waiting,
)

_PROBE_HEADER = ("probe", "result", "turns", "tool calls", "errors", "rework", "seconds")
_SHARED_CAPS = {
    "monthly_usd": "It can go on next month, or after an admin's `rsi admin team set TEAM --monthly-usd N`.",
    "daily_usd": "It can go on after midnight UTC, or after an admin's `rsi admin cap --daily-usd N`.",
}


def standing(run: RunSummary) -> str:
    return run["outcome"] or run["state"]


def fate(run: RunSummary) -> str:
    """What follows the run's name in a sentence."""
    if run["outcome"] in ("probed", "failed"):
        return "finished" if run["outcome"] == "probed" else "failed"
    return f"{'ended' if run['outcome'] in UNFINISHED else 'is'} {standing(run)}"


def spent(run: Spent) -> str:
    usd, notional = run["usd"], run["notional_usd"]
    if not notional:
        return dollars(usd)
    return f"{dollars(usd)} notional" if notional == usd else f"{dollars(usd)} ({dollars(notional)} notional)"


def headline(run: RunView) -> str:
    stage = f", at {run['stage']}" if run["state"] == "running" else ""
    fake = " (fake)" if run["fake"] else ""
    return f"Run {run['run']}{fake} {fate(run)}{stage}: {spent(run)}, {run['seconds']:.0f} s"


def show_outcome(run: RunView) -> None:
    if wants_json():
        return
    show_no_sign(no_sign_for(run))
    _show_findings(run)
    say()
    say(headline(run), bold=True)
    if uncertain := _uncertain(run):
        say(f"The bill may be {uncertain}.")
    if run["reason"]:
        say(run["reason"]["message"])
        if remedy := _SHARED_CAPS.get(run["reason"]["code"]):
            say(remedy)
    elif run["outcome"] == "unchanged" and run["counts"] == "candidates":
        say("No change is offered.")
    elif run["outcome"] == "unchanged":
        others = f" These finals differ, and can be adopted by label: {', '.join(run['candidates'])}."
        say(
            f"The selected harness is the one that the project already has.{others if run['candidates'] else ''}"
        )
    elif run["hold"] and run["outcome"] == "pending":
        say(f"It is not adopted unseen, because {run['hold']}.")


def show_status(run: RunView) -> None:
    show_no_sign(no_sign_for(run))
    say(headline(run), bold=True)
    show_table((name, value) for name, value in _facts(run).items() if value)
    _show_findings(run)
    # A verdict leaves the rollouts beyond it unfinished on purpose.
    quiet = ("done", "held") if run["trial"] and run["trial"]["verdict"] else ("done",)
    steps = ((s["name"], s["attempts"], s["detail"]) for s in run["steps"] if s["state"] not in quiet)
    show_section(steps, ("step", "attempts", "state"))
    uses = ((u["step"], f"{u['size']:,} of {u['budget']:,}", len(u["dropped"])) for u in run["budgets"])
    show_section(uses, ("prompt for", "characters", "parts left out"))
    show_section(("note", note) for note in run["notes"])
    say()


def _uncertain(run: RunView) -> str | None:
    usd = run["uncertain_usd"]
    return f"up to {dollars(usd)} more, for calls whose usage was not reported" if usd else None


def _facts(run: RunView) -> dict[str, object]:
    usd, minutes, before = run["caps"]["maxUsd"], run["caps"]["maxRunMinutes"], run["comparison"]
    identity = {True: ", as R = 4k and P = 3k require", False: ", which breaks R = 4k, P = 3k", None: ""}
    parts = run["usd_by_role"] | {
        "of which estimated": run["estimated_usd"],
        "of which repeated": run["repeated_usd"],
        "reserved": run["reserved_usd"],
    }
    forecast = forecasts.latest(run)
    return {
        "task": one_line(run["task"], 200),
        "project": f"{run['project']}, domain {run['domain']}",
        "started": f"{when(run['created'])} by {run['user']}",
        "plan": run["plan"],
        "waiting": run["waiting"] and run["waiting"].removeprefix("waiting "),
        "reason": run["reason"] and run["reason"]["message"],
        "caps": f"{dollars(usd['value'])} ({usd['source']}), {minutes['value']:g} minutes ({minutes['source']})",
        "forecast": run["forecast"] and forecasts.summary(run["forecast"]),
        "corrected": run["corrected_forecast"] and forecasts.summary(run["corrected_forecast"]),
        "warning": forecast and forecast["shortfalls"] and forecasts.warning(forecast["shortfalls"]),
        "ledger": run["counts"] == "probes"
        and f"{run['rollouts']} rollouts, {run['proposals']} proposals{identity[run['identity_holds']]}; "
        f"{run['retries']} retries, {run['fallbacks']} fallbacks",
        "spend": ", ".join(f"{name} {dollars(part)}" for name, part in parts.items() if part),
        "uncertain": _uncertain(run),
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
        "evidence": run["pruned"] and "pruned, as keepRuns asks",
    }


def show_vetted(run: RunView) -> None:
    show_section(((t["id"], t["status"], t["detail"]) for t in run["vetted"]), ("task", "status", ""))


def _show_findings(run: RunView) -> None:
    show_section(map(_probe_row, run["probes"]), _PROBE_HEADER)
    show_vetted(run)
    for each in run["trials"]:
        from rsi_cli.render import trial

        trial.show(each)
    show_section(map(_offer_row, run["offers"]), ("candidate", "component", "", "what and why"))


def _probe_row(probe: ProbeView) -> tuple[object, ...]:
    counts = probe["turns"], probe["tool_calls"], probe["tool_errors"], probe["rework"]
    return probe["label"], probe["status"], *counts, f"{probe['seconds']:.0f}"


def _offer_row(offer: Offer) -> tuple[object, ...]:
    state = "adopted" if offer["adoption"] else "held" if offer["held"] and offer["why_held"] else ""
    return offer["label"], offer["component"], state, f"{offer['title']}\n{offer['notes']}".strip()


def when(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def describe_approval(waiting: Waiting) -> str:
    if waiting["reverts"]:
        return f"the revert of adoption {waiting['reverts']}"
    return f"{waiting['label']} of run {waiting['run']}"


def show_delivered(adoption: AdoptionView) -> None:
    if wants_json():
        return
    what = f"Reverted {adoption['entry']}" if adoption["reverts"] else f"Adopted as {adoption['entry']}"
    say(f"{what} (adoption {adoption['adoption']}): {', '.join(adoption['files']) or 'no file changed'}")
    if adoption["branch"]:
        link = f" Open a pull request: {adoption['pull_request']}" if adoption["pull_request"] else ""
        say(f"Pushed to the branch {adoption['branch']}.{link}")
    elif adoption["files"]:
        say("The files are in your working tree, uncommitted.")
