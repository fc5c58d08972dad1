"""How a batch is described, on the command line and on pages."""

from rsi_core.runs import pull_requests
from rsi_core.text import advice, dollars
from rsi_core.wire.batches import BatchView, RepositoryView
from rsi_core.wire.views import AdoptionView

# To people, `failed` always means the verifier.
OUTCOMES = {"failed": "errored", "aborted": "stopped"}
OF_PROBES = "The result is the verifier's, after the agent's work. It is errored if the run itself failed."
WITHOUT_PROBES = {
    "trial": "The result is what the trial has shown of the change, on that repository's suite.",
    "evolve": "The result is what the closing trial has proved on held-out tasks.",
}


def unended(batch: BatchView) -> int:
    return sum(batch["results"].get(name, 0) for name in ("queued", "running"))


def halts_gate(batch: BatchView) -> bool:
    """Whether a stop would end steps of the gate too. In other batches those belong to single runs, and go on."""
    return batch["kind"] == "apply" and batch["at_gate"] > 0


def can_stop(batch: BatchView) -> bool:
    return unended(batch) > 0 or halts_gate(batch)


def progress(batch: BatchView) -> str:
    total = batch["total"]
    if batch["skipped"] and not total:
        return "nothing to do"
    ended = total - unended(batch)
    if batch["status"] == "stopped":
        return f"stopped after {ended - batch['results']['stopped']:,} of {total:,}"
    return f"{ended:,} of {total:,} ended"


def forecast(batch: BatchView) -> str | None:
    if not (usd := batch["forecast_usd"]):
        return None
    over = ", which the cap cannot cover" if batch["max_usd"] and usd > batch["max_usd"] else ""
    return f"forecast {dollars(usd)}{over}"


def no_friction(probed: int) -> str:
    return "No probe met a tool error." if probed else "No probe has a result."


def overruled(row: RepositoryView) -> str:
    return f"{advice.WITHOUT_TRUST}: {', '.join(row['overruled'])}" if row["overruled"] else ""


def where(adoption: AdoptionView) -> str:
    name = f"{'revert' if adoption['reverts'] else 'adoption'} {adoption['adoption']}"
    if adoption["state"] not in ("delivered", "live") or not adoption["files"]:
        return f"{name} is {adoption['state']}" if adoption["files"] else f"{name}, which changed no file"
    if not adoption["branch"]:
        return f"{name}, written to the working tree"
    if (pr := adoption["pr"]) and (pr["state"] == "merged" or adoption["state"] != "live"):
        more = f" {pr['url']}" if pr["url"] else f". {why}" if (why := pull_requests.delay(pr)) else ""
        return f"{name}, pull request {pull_requests.brief(pr)}{more}"
    if adoption["state"] == "live":
        return f"{name}, merged"
    return " ".join(filter(None, [f"{name}, on the branch {adoption['branch']}", adoption["pull_request"]]))
