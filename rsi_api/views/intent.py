"""What a run is going to do, and what to do after it."""

import shlex
from collections.abc import Mapping, Sequence

import rsi_hosts
from rsi_api.ledger.tables import Adoption, Run
from rsi_core.errors import Conflict, Invalid, Refused, UsageError
from rsi_core.forecast import wording
from rsi_core.forecast.arithmetic import enough
from rsi_core.forecast.views import FORECAST, Forecast, Shortfall
from rsi_core.harness.layout import HostName
from rsi_core.pruning.views import PruningView
from rsi_core.pruning.wording import how_to_settle
from rsi_core.runs.kinds.draft import DraftRun
from rsi_core.runs.kinds.suite import SuiteRun
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Pinned
from rsi_core.text import dollars
from rsi_core.trials.views import TrialView
from rsi_core.trials.wording import is_worth_continuing
from rsi_core.wire.views import UNFINISHED, Benefit

# What was asked for is at fault, so resuming would fail the same way.
_PERMANENT = (Refused.code, Conflict.code, Invalid.code, UsageError.code)


def plan(run: Run, results: Results) -> str:
    if past := run.imported:
        cost = dollars(past["usd"])
        return (
            f"imported by {run.user_name}; its export says a {past['kind']} run by {past['user']}, for {cost}"
        )
    work = run.submission.describe(run.settings, host(run, results) or "the repository's host")
    added = run.submission.added_rollouts
    return f"{work}; its trial was continued with up to {added} more rollouts" if added else work


def host(run: Run, results: Results) -> HostName | None:
    """A worker chooses a remote's host once it has the commit. Until then the run has the default in its place."""
    is_open = run.submission.source.type == "remote" and run.host == rsi_hosts.DEFAULT
    return (
        None
        if is_open and not (run.submission.host or isinstance(results.get("snapshot"), Pinned))
        else run.host
    )


def resume_for(run: Run, forecast: Forecast | None) -> str | None:
    """The command that resumes a run within caps that cover its forecast, if one of its own caps ended it."""
    if not (forecast and run.reason) or run.pruned or _continued_by(run):
        return None
    short = forecast["shortfalls"]
    codes = {"max_usd" if each["cap"] == "maxUsd" else "max_run_minutes" for each in short}
    if short and run.reason["code"] in (FORECAST, *codes):
        least = _room_for_a_call(run, forecast["usd"])
        roomy: list[Shortfall] = [
            {**each, "enough": max(each["enough"], least)} if each["cap"] == "maxUsd" else each
            for each in short
        ]
        return f"rsi resume {run.number} {wording.remedy(roomy)}"
    return None


def _continued_by(run: Run) -> str | None:
    """A mining can be resumed, but only its own command adds tasks to the suite."""
    if isinstance(asked := run.submission, SuiteRun) and asked.vetting.mining:
        return f"rsi suite mine{' --rewrite' if asked.vetting.rewrite else ''}"
    return run.traits.continued_by


def _room_for_a_call(run: Run, usd: float) -> float:
    """A cap under which the call that was refused still fits when so much is spent, or 0 if none was refused."""
    call = run.reason.get("call_usd") if run.reason else None
    return enough(usd + call) if call else 0


def continue_for(trials: Sequence[TrialView]) -> str | None:
    """The command that continues the run's trial, if that is the way to what the run was for."""
    return trials[-1]["next"] if trials and is_worth_continuing(trials[-1]) else None


def after_pruning(
    run: Run, pruning: PruningView | None, trials: Sequence[TrialView], benefits: Mapping[str, Benefit]
) -> str | None:
    """The next command for a pruning whose suite showed nothing, or whose lean harness is held."""
    if pruning and pruning["blind"] and run.outcome == "unchanged":
        return "rsi suite check"
    if pruning and trials and (found := benefits.get(run.selected or "")) and not found["shown"]:
        return (not run.fake and how_to_settle(trials[-1])) or f"rsi decline {run.number}"
    return None


def next_command(run: Run, adoption: Adoption | None, benefits: Mapping[str, Benefit]) -> str:
    number, settings = run.number, run.settings
    match run.outcome:
        case None:
            return f"rsi watch {number}"
        case "pending" if (found := benefits.get(run.selected or "")) and not found["shown"]:
            return f"rsi {'decline' if run.traits.trains else 'show'} {number}"
        case "pending" if run.traits.candidates == "separate":
            return f"rsi adopt all --run {number}"
        case "pending":
            return f"rsi adopt --run {number}"
        case "adopted" if adoption and adoption.in_effect:
            return f"rsi library {shlex.quote(adoption.domain)}"
        case "failed" if run.blamed in (["snapshot"], [FORECAST]) and _continued_by(run):
            return "rsi doctor"
        case outcome if outcome in UNFINISHED and (command := _continued_by(run)):
            return command
        case _ if run.pruned:
            return "rsi runs"
        case "aborted_budget" if run.reason and run.reason["code"] != "max_usd":
            return f"rsi resume {number}"
        case "aborted_budget":
            cap = max(2 * settings.max_usd, 2 * float(run.usd), _room_for_a_call(run, float(run.usd)))
            return f"rsi resume {number} --max-usd {float(f'{cap:.3g}'):.10g}"
        case "aborted_timeout":
            return f"rsi resume {number} --max-minutes {max(2 * settings.max_run_minutes, 30):g}"
        case "failed" | "unchanged" if run.traits.applies and run.batch:
            return f"rsi bulk report b{run.batch}"
        case "failed" if run.blamed in (["snapshot"], [FORECAST]):
            return "rsi doctor"
        case "failed" if run.traits.refusals_stand and run.reason and run.reason["code"] in _PERMANENT:
            return "rsi runs"
        case "aborted" | "failed":
            return f"rsi resume {number}"
        case "unchanged" if run.traits.counts == "candidates":
            return "rsi report"
        case "probed" if run.traits.lints and run.batch:
            return f"rsi bulk report b{run.batch}"
        case "probed" if isinstance(run.submission, DraftRun):
            return f"rsi bulk draft --run {number}"
        case "probed" | "unchanged":
            return f"rsi show {number}"
    return "rsi runs"
