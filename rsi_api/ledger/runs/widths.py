"""The width of a run that uses the free slots. It is worked out again whenever one of its steps ends."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.runs import forecasts, steps
from rsi_api.ledger.tables import Attempt, Call, Connection, Run, Step
from rsi_core.forecast import arithmetic
from rsi_core.forecast.views import FORECAST
from rsi_core.runs.registry import STEP_KINDS
from rsi_core.runs.steps import Pinned, Rated, Result
from rsi_core.runs.width import WIDEST, Conditions, width
from rsi_core.settings.schema import USUAL_WIDTH

# A provider counts as busy for this long after a pause that it has asked for.
_STILL_BUSY = timedelta(seconds=10)
_MEASURED_ROLLOUTS = 20
_ROLLOUTS = [name for name, kind in STEP_KINDS.items() if kind.work == "probe"]


def of(session: Session, run: Run, results: Mapping[str, Result]) -> int:
    if not run.uses_free_slots:
        return run.settings.fixed_width
    if any(isinstance(each, Pinned | Rated) and each.narrow for each in results.values()):
        return USUAL_WIDTH
    if run.fake:
        return width(Conditions(forecasts.slots(session, run)))
    return width(
        Conditions(
            slots=forecasts.slots_for_calls(session, run, run.connections),
            unspent_usd=run.settings.max_usd - float(run.capped_usd),
            rollout_usd=_rollout_usd(session, run, results),
            tolerated=_tolerated(session, run),
        )
    )


def _rollout_usd(session: Session, run: Run, results: Mapping[str, Result]) -> float | None:
    """The mean of the run's latest rollouts, or else the forecast's figure."""
    if not any(stage.work == "probe" for stage in run.submission.stages(run.settings)):
        return 0
    paid = select(func.coalesce(func.sum(Call.usd), 0)).where(Call.attempt_id == Attempt.id).scalar_subquery()
    done = select(paid).join_from(Attempt, Step).where(Attempt.run_id == run.id, Attempt.ending == "done")
    latest = done.where(Step.kind.in_(_ROLLOUTS)).order_by(Attempt.id.desc()).limit(_MEASURED_ROLLOUTS)
    if amounts := session.scalars(latest).all():
        return float(sum(amounts)) / len(amounts)
    if isinstance(rated := results.get(FORECAST), Rated) and "probe" in rated.rates:
        rates = (rate for work, rate in rated.rates.items() if work in ("probe", "baseline"))
        return max(arithmetic.price(rate.sample.effort, rate.prices) for rate in rates)
    return None


def _tolerated(session: Session, run: Run) -> int:
    """While a provider is busy, no step that ends is replaced. Afterwards each widens the run by one."""
    rested = select(func.max(Connection.resting_until), func.clock_timestamp())
    until, now = session.execute(rested.where(Connection.name.in_(run.connections))).one()
    if until is not None and now < until + _STILL_BUSY:
        running = select(func.count()).where(Step.run_id == run.id, Step.state == steps.RUNNING)
        return session.scalars(running).one()
    return run.max_parallel + 1 if until is not None and until > run.created_at else WIDEST
