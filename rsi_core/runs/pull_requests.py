"""What the command line and the dashboard say of pull requests."""

from collections.abc import Mapping

from rsi_core.text import advice
from rsi_core.wire.views import AdoptionView, PullRequestView


def brief(pr: PullRequestView) -> str:
    return f"#{pr['number']} {pr['state']}" if pr["number"] else pr["state"]


def delay(pr: PullRequestView) -> str | None:
    """Why it is not opened yet, or why its state may be out of date."""
    if pr["waits_until"]:
        return f"The forge's rate limit holds until {pr['waits_until'][:19].replace('T', ' ')} UTC."
    return pr["problem"]


def sentence(pr: PullRequestView) -> str:
    if pr["state"] == "failed":
        return f"The pull request could not be opened, and the cluster keeps trying. {pr['problem']}"
    if pr["number"] is None:
        return f"The cluster will open the pull request. {delay(pr) or ''}".rstrip()
    return f"Pull request #{pr['number']} is {pr['state']}" + (f": {pr['url']}" if pr["url"] else ".")


def on_target(adoption: AdoptionView) -> str:
    """Whether the target branch holds the change of a pushed adoption, or the change that a pushed revert takes out."""
    target = f"The branch `{adoption['target']}`" if adoption["target"] else "The target branch"
    if adoption["reverts"]:
        if adoption["awaits_merge"]:
            return f"{target} still holds the change, until this revert is merged."
        if adoption["dropped"]:
            return "It was closed or deleted unmerged, so it has reverted nothing."
        return f"{target} {'no longer holds' if adoption['state'] == 'live' else 'does not hold'} the change."
    if adoption["reverting"]:
        return (
            f"{target} still holds the change, until its revert, adoption {adoption['reverting']}, is merged."
        )
    if adoption["state"] == "live":
        return f"{target} holds the change."
    if adoption["dropped"]:
        return f"It was closed or deleted unmerged. {target} does not hold the change."
    return f"{target} does not hold the change until that is merged."


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {state}" for state, number in counts.items())


def rejection(adoption: int | str) -> str:
    return (
        f"The pull request of adoption {adoption} was closed, so its change is not offered again. "
        f"{advice.REOPEN.format(adoption=adoption)}"
    )
