"""Giving a run's last trial more rollouts. Its bets go on where they were, so its error rates hold."""

from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import adoptions
from rsi_api.ledger.runs import steps, trials
from rsi_api.ledger.tables import Run, Trial
from rsi_core.errors import Refused, UsageError
from rsi_core.limits import DEFAULT_ROLLOUTS, MAX_ROLLOUTS
from rsi_core.runs.kinds.trial import TrialRun
from rsi_core.settings.requirement import Requirement
from rsi_core.trials import pairs
from rsi_core.wire.requests import Continuation
from rsi_core.wire.views import UNFINISHED


def why_not(session: Session, run: Run) -> str | None:
    """Why the run cannot go on, whatever its trial has shown."""
    number = run.number
    if run.outcome is None or run.outcome in UNFINISHED:
        return f"Run {number} has not finished. Run `rsi {'resume' if run.outcome else 'watch'} {number}`."
    if run.pruned:
        return f"The evidence of run {number} was pruned, as keepRuns asks. Start a new trial."
    if run.outcome in ("adopted", "declined"):
        return f"Run {number} was {run.outcome}, so its trial is closed. `rsi trial --against REF` starts another."
    if adoptions.is_under_way(session, run):
        return f"An adoption from run {number} is under way, so its trial is closed. Look at `rsi ledger`."
    return None


def is_possible(session: Session, trial: Trial) -> bool:
    """An earlier trial of a run stays as it is, since the run's later steps rest on it."""
    return trials.of_run(session, trial.run)[-1] is trial and not why_not(session, trial.run)


def command(run: Run, require: Requirement | None) -> str:
    return f"rsi trial --continue {run.number}{f' --require {require}' if require else ''}"


def size(trial: Trial, had: int, estimate: int | None) -> int:
    """The rollouts to allow in all. Half of all trials need more than the estimate, and each stops at its answer."""
    wanted = had + 2 * estimate if estimate else max(2 * had, DEFAULT_ROLLOUTS)
    return min(max(wanted, trial.spec.trial.max_rollouts), MAX_ROLLOUTS)


def extend(session: Session, run: Run, request: Continuation) -> None:
    """The plan takes a trial's size and aim from its stored step, so this works for any kind of run."""
    if not (begun := trials.of_run(session, run)):
        raise Refused(f"Run {run.number} has no trial to continue. `rsi trial` starts one.")
    if why := why_not(session, run):
        raise Refused(why)
    trial = begun[-1]
    spec, asked = trial.spec, trial.spec.trial
    done = pairs.counted(spec, steps.results(steps.of(session, run)))
    standing, require, had = pairs.standing(done, asked), request.require or asked.require, 2 * len(done)
    if standing.settles(require):
        raise Refused(
            f"The trial of run {run.number} has its answer. `rsi trial --attach {run.number}` shows it."
        )
    sizes = range(had + 2, MAX_ROLLOUTS + 1, 2)
    least = next((n for n in sizes if standing.can_settle(require, asked.margin, (n - had) // 2)), None)
    if least is None:
        raise Refused(
            f"The trial of run {run.number} cannot be settled within the limit of {MAX_ROLLOUTS:,} rollouts."
        )
    estimate = standing.more_rollouts(asked.margin).get(require or "better")
    total = request.max_rollouts or max(least, size(trial, had, estimate))
    if total < least:
        raise UsageError(
            f"--max-rollouts includes the {had} rollouts that the trial has had, and no verdict is possible with "
            f"fewer than {least} in all. Give more, or leave it out."
        )
    longer = asked.model_copy(update={"max_rollouts": total, "require": require})
    read_after = (spec.cost_read_after or len(done)) if standing.costs.read_at else None
    changed = {"trial": longer, "continued_after": len(done), "cost_read_after": read_after}
    trial.step.given = spec.model_copy(update=changed).model_dump()
    trial.verdict = None
    if isinstance(run.submission, TrialRun):
        run.verdict = run.result = None
    added = max(0, run.submission.added_rollouts + longer.rollouts - asked.rollouts)
    run.submitted = run.submission.model_copy(update={"added_rollouts": added}).model_dump()
