"""What the ledger knows for a forecast: the effort of earlier steps, and what a run has used so far."""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, Float, cast, exists, extract, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.control import workers
from rsi_api.ledger.tables import Attempt, Call, Connection, Run, Step, Team, Worker
from rsi_core.forecast import arithmetic, wording
from rsi_core.forecast.arithmetic import NOTHING_CONSUMED, Consumed, StartedStep
from rsi_core.forecast.records import Effort, Sample
from rsi_core.forecast.views import FORECAST, Forecast, Work
from rsi_core.runs.registry import STEP_KINDS
from rsi_core.runs.steps import Rated, Result
from rsi_core.wire.views import Outcome, Problem

# A project changes, so only its latest runs and steps are measured.
_RUNS, _STEPS = 20, 50
_WORK_OF = {name: kind.work for name, kind in STEP_KINDS.items() if kind.work}
_SECONDS: ColumnElement[float] = cast(extract("epoch", Attempt.seen_at - Attempt.started_at), Float)


def earlier(session: Session, run: Run, work: Work, model: str) -> Sample | None:
    """The project's finished steps of that work: those on `model`, or else those on any other."""
    paid = select(Run.id).where(Run.project_id == run.project_id, ~Run.fake, Run.id != run.id)
    paid = paid.where(exists().where(Call.run_id == Run.id)).order_by(Run.id.desc()).limit(_RUNS)
    kinds = [kind for kind, its_work in _WORK_OF.items() if its_work == work]
    done = select(Attempt.id).join(Attempt.step).where(Attempt.run_id.in_(paid), Step.kind.in_(kinds))
    done = done.where(Attempt.ending == "done").order_by(Attempt.id.desc()).limit(_STEPS)

    def efforts(*where: ColumnElement[bool]) -> list[Effort]:
        called = exists().where(Call.attempt_id == Attempt.id, *where)
        tokens = (Call.input, Call.output, Call.cache_read, Call.cache_write)
        sums = [func.sum(column).label(column.key) for column in tokens]
        query = select(func.count().label("calls"), *sums, _SECONDS.label("seconds"))
        query = query.join_from(Call, Attempt).where(Call.attempt_id.in_(done.where(called).correlate(None)))
        return [Effort(**row) for row in session.execute(query.group_by(Attempt.id)).mappings()]

    return Sample.of("earlier_runs", efforts(Call.model == model)) or Sample.of("other_models", efforts())


def slots(session: Session, run: Run) -> int:
    """How many of the team's agents the cluster can run at once."""
    offered = session.scalars(select(Worker.slots).where(workers.available()))
    total = max(1, sum(each.get(run.submission.queues[0], 0) for each in offered))
    return min(total, session.get_one(Team, run.team_id).slots or total)


def slots_for_calls(session: Session, run: Run, connections: Sequence[str]) -> int:
    """A step beyond a connection's limit on calls would only hold a slot while it waits."""
    limit = session.scalar(select(func.min(Connection.max_calls)).where(Connection.name.in_(connections)))
    offered = slots(session, run)
    return offered if limit is None else max(1, min(limit, offered))


def of(
    run: Run, results: Mapping[str, Result], so_far: Consumed = NOTHING_CONSUMED, more_rollouts: int = 0
) -> Forecast | None:
    if not isinstance(rated := results.get(FORECAST), Rated):
        return None
    resolved, added = run.resolved, run.submission.added_rollouts + more_rollouts
    planned = run.submission.stages(resolved.settings)
    planned += run.submission.stages_of_pairs(added) if added else []
    is_wide = run.uses_free_slots and not rated.narrow
    return arithmetic.forecast(planned, rated.rates, resolved, rated.slots, so_far, on_free_slots=is_wide)


def corrected(
    session: Session, run: Run, results: Mapping[str, Result], more_rollouts: int = 0
) -> Forecast | None:
    """None until one of the run's own steps has been measured."""
    if FORECAST not in results:
        return None
    usd = select(func.sum(Call.usd)).where(Call.attempt_id == Attempt.id, ~Call.in_flight).scalar_subquery()
    begun = select(Step.kind, Step.given["side"].astext, Attempt.ending, usd, _SECONDS)
    begun = begun.join_from(Attempt, Step).where(Attempt.run_id == run.id, Step.kind.in_(_WORK_OF))
    rows = session.execute(begun.where(Attempt.ending.is_(None) | (Attempt.ending == "done")))
    by_side: dict[str, Work] = {"baseline": "baseline"} if run.submission.baseline_model else {}
    steps = [
        StartedStep(by_side.get(side) or _WORK_OF[kind], bool(ending), float(paid or 0), time)
        for kind, side, ending, paid, time in rows
    ]
    if not any(step.finished for step in steps):
        return None
    return of(
        run, results, Consumed(float(run.usd), float(run.notional_usd), run.seconds, steps), more_rollouts
    )


def objection(run: Run, results: Mapping[str, Result]) -> tuple[Outcome, Problem] | None:
    """How the run ends if a cap cannot cover its forecast and its submitter wants to be asked."""
    request = run.submission.forecast
    if not (request and request.ask and (found := of(run, results)) and (short := found["shortfalls"])):
        return None
    outcome: Outcome = "aborted_budget" if short[0]["cap"] == "maxUsd" else "aborted_timeout"
    message = f"The run stopped before its first model call. {wording.uncovered(short)}"
    return outcome, Problem(code=FORECAST, message=message)
