"""The `maxUsd` that `rsi init` proposes: one that covers a loop on the project's model."""

from dataclasses import dataclass

import click

from rsi_cli import output
from rsi_cli.project import layers
from rsi_cli.project.location import Project
from rsi_cli.runs import forecasting
from rsi_core.errors import RsiError
from rsi_core.forecast import arithmetic, wording
from rsi_core.forecast.views import Forecast
from rsi_core.limits import MAX_CAP
from rsi_core.settings.schema import resolve
from rsi_core.text import dollars, one_line


@dataclass(frozen=True)
class CapProposal:
    # None if the project is better off with the cap that it inherits.
    usd: float | None
    reason: str


def propose(here: Project, *, asking: bool) -> CapProposal:
    """A model or a cluster that is not ready leaves the cap as it is, since `rsi doctor` comes next."""
    files = layers.files(here)
    resolved = resolve(files)
    cap = resolved.settings.max_usd
    if source := resolved.sources.get("maxUsd"):
        return CapProposal(None, f"{source} sets {dollars(cap)}")
    try:
        forecast = forecasting.before_submitting(here, "loop", files)
    except RsiError as error:
        why = one_line(str(error), 300)
        return CapProposal(None, f"the default of {dollars(cap)} stays, since there is no forecast: {why}")
    proposal = fitting(forecast, cap)
    return _ask(proposal) if asking and proposal.usd and proposal.usd > cap else proposal


def fitting(forecast: Forecast, default: float) -> CapProposal:
    loop = f"a loop takes {wording.totals(forecast)}"
    # An explicit cap would also limit a subscription's notional dollars, which the default does not.
    if forecast["usd"] == forecast["notional_usd"]:
        return CapProposal(None, loop)
    # A lower cap than the default could not reserve the worst case of a long call.
    return CapProposal(_as_typed(max(default, arithmetic.enough(forecast["usd"]))), loop)


def _ask(proposal: CapProposal) -> CapProposal:
    output.say(f"The most dollars that one run may spend:\n  {proposal.usd}  ({proposal.reason})")
    amounts = click.FloatRange(0, MAX_CAP, min_open=True)
    question = "maxUsd (Enter accepts it; or type another)"
    usd = click.prompt(question, default=proposal.usd, show_default=False, type=amounts)
    output.say()
    return proposal if usd == proposal.usd else CapProposal(_as_typed(usd), "your choice")


def _as_typed(usd: float) -> float:
    """A whole number is written to the settings as 8, not 8.0."""
    return int(usd) if float(usd).is_integer() else usd
