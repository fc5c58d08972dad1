"""How runs and adoptions are shown."""

from datetime import datetime

from rsi_cli.output import say, wants_json
from rsi_cli.render import search
from rsi_cli.render.benefit import no_sign_for, show_no_sign
from rsi_cli.render.review import show_diff
from rsi_cli.render.table import show_section, show_table
from rsi_core.forecast import wording as forecasts
from rsi_core.runs import pull_requests, wording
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


def fate(run: RunSummary) -> str:
    """What follows the run's name in a sentence."""
    if run["outcome"] in ("probed", "failed"):
        return "finished" if run["outcome"] == "probed" else "failed"
    return f"{'ended' if run['outcome'] in UNFINISHED else 'is'} {wording.standing(run)}"


def spent(run: Spent) -> str:
    usd, notional = run["usd"], run["notional_usd"]
    if not notional:
        return dollars(usd)
    return f"{dollars(usd)} notional" if notional == usd else f"{dollars(usd)} ({dollars(notional)} notional)"


def headline(run: RunView) -> str:
    stage = f", at {run['stage']}" if run["state"] == "running" else ""
    fake = " (fake)" if run["fake"] else ""
    now = "was adopted and then reverted" if wording.standing(run) == "reverted" else fate(run)
    return f"Run {run['run']}{fake} {now}{stage}: {spent(run)}, {run['seconds']:.0f} s"


def show_outcome(run: RunView) -> None:
    if wants_json():
        return
    _show_warning(run)
    # The gate shows the parts and the edits of a pending run.
    _show_pruning(run, parts=run["outcome"] != "pending")
    if run["outcome"] != "pending":
        _show_edits(run)
    _show_findings(run)
    say()
    say(headline(run), bold=True)
    if uncertain := wording.uncertain(run):
        say(f"The bill may be {uncertain}.")
    reason = run["reason"]["message"] if run["reason"] else wording.unchanged(run) or wording.held(run)
    for line in filter(None, (reason, wording.shared_cap(run))):
        say(line)
    _show_advice(run)


def _show_warning(run: RunView) -> None:
    """A search has its conclusion in place of this."""
    if not run["search"]:
        show_no_sign(no_sign_for(run))


def show_status(run: RunView) -> None:
    _show_warning(run)
    say(headline(run), bold=True)
    show_table((name, value) for name, value in _facts(run).items() if value)
    _show_pruning(run)
    _show_edits(run)
    _show_findings(run)
    _show_advice(run)
    # A verdict leaves the rollouts beyond it unfinished on purpose.
    quiet = ("done", "held") if run["trial"] and run["trial"]["verdict"] else ("done",)
    steps = ((s["name"], s["attempts"], s["detail"]) for s in run["steps"] if s["state"] not in quiet)
    show_section(steps, ("step", "attempts", "state"))
    uses = ((u["step"], f"{u['size']:,} of {u['budget']:,}", len(u["dropped"])) for u in run["budgets"])
    show_section(uses, ("prompt for", "characters", "parts left out"))
    show_section(("note", note) for note in run["notes"])
    say()


def _facts(run: RunView) -> dict[str, object]:
    forecast = forecasts.latest(run)
    return {
        "task": one_line(run["task"], 200),
        "project": f"{run['project']}, domain {run['domain']}",
        "started": f"{when(run['created'])} by {run['user']}",
        "plan": run["plan"],
        "waiting": run["waiting"] and run["waiting"].removeprefix("waiting "),
        "reason": run["reason"] and run["reason"]["message"],
        "forecast": run["forecast"] and forecasts.summary(run["forecast"]),
        "corrected": run["corrected_forecast"] and forecasts.summary(run["corrected_forecast"]),
        "warning": forecast and forecast["shortfalls"] and forecasts.warning(forecast["shortfalls"]),
        **wording.details(run),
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
    if found := run["search"]:
        say()
        search.show_conclusion(found)
        if run["split"] and not run["trial"]:
            from rsi_core.trials.wording import split

            say(split(run["split"]))
    if run["score"]:
        from rsi_cli.render import score

        score.show(run["score"])
    show_section(map(_offer_row, run["offers"]), ("candidate", "component", "", "what and why"))


def _show_pruning(run: RunView, parts: bool = True) -> None:
    if run["pruning"]:
        from rsi_cli.render import pruning

        pruning.show(run["pruning"], parts=parts)


def _show_edits(run: RunView) -> None:
    if found := run["search"]:
        if found["diff"]:
            say()
            show_diff(found["diff"])
        search.show_edits(found)


def _show_advice(run: RunView) -> None:
    if run["pruning"]:
        from rsi_core.pruning.wording import advice

        if text := advice(run):
            say(text)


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
    undone = "Reverted" if adoption["state"] == "live" or not adoption["branch"] else "The revert of"
    what = f"{undone if adoption['reverts'] else 'Adopted as'} {adoption['entry']}"
    say(f"{what} (adoption {adoption['adoption']}): {', '.join(adoption['files']) or 'no file changed'}")
    if adoption["branch"]:
        link = f" Open a pull request: {adoption['pull_request']}" if adoption["pull_request"] else ""
        pr = f" {pull_requests.sentence(adoption['pr'])}" if adoption["pr"] else link
        say(f"Pushed to the branch {adoption['branch']}.{pr}")
    elif adoption["files"]:
        undo = (
            "" if adoption["reverts"] else f" `rsi revert {adoption['adoption']}` takes the change out again."
        )
        say(f"The files are in your working tree, uncommitted.{undo}")
