"""Leases: keeping a step, and recording its result once. All times are the database's."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session, joinedload

from rsi_api.ledger import blobs, states
from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.database import clock, wake_after_commit
from rsi_api.ledger.runs import effects, lifecycle, locks, measures, steps
from rsi_api.ledger.tables import Attempt, Ending, Project, Run, Step, Team
from rsi_core.errors import Exhausted, MissingProgram, RsiError, Unavailable
from rsi_core.harness.layout import HostName
from rsi_core.limits import MAX_ATTEMPTS
from rsi_core.runs.steps import Errored, Result
from rsi_core.text import storable
from rsi_core.wire.views import Problem

RETRY_DELAY = timedelta(seconds=1)


class LeaseLost(Exception):
    """The attempt was stopped, or its step was given to another. It may record nothing more."""


_ATTEMPT = Attempt.id == bindparam("attempt")
_LOCK_PROJECT = (
    select(Project.id).join(Run).join(Attempt).where(_ATTEMPT).with_for_update(of=Project, key_share=True)
)
_LOCK_RUN = (
    select(Run, Attempt)
    .join(Attempt)
    .where(_ATTEMPT)
    .options(joinedload(Attempt.step, innerjoin=True))
    # After a wait, Postgres reads again only the rows that the statement locks.
    .with_for_update(of=[Run, Attempt], key_share=True)
    .execution_options(populate_existing=True)
)
_CLOCK = select(func.clock_timestamp())


def lock(session: Session, attempt_id: int) -> tuple[Run, Attempt]:
    """Lock the attempt's project and run, and make sure that the attempt still has its step."""
    session.connection().execute(_LOCK_PROJECT, {"attempt": attempt_id})
    return _lock_run(session, attempt_id)


def _lock_run(session: Session, attempt_id: int) -> tuple[Run, Attempt]:
    run, attempt = session.execute(_LOCK_RUN, {"attempt": attempt_id}).one()
    if attempt.ending is not None:
        raise LeaseLost
    return run, attempt


def renew(session: Session, attempt_id: int, lease: timedelta, worked: float) -> bool:
    """Extend the lease, and put `worked` seconds on the run's clock. False if that reaches its cap.

    It waits only for its own run, so nothing that is done to other runs of the project can delay it.
    """
    run, attempt = _lock_run(session, attempt_id)
    # Not counted from `now()`, the start of a transaction that may since have waited long for its rows.
    attempt.lease_until, attempt.seen_at = func.clock_timestamp() + lease, func.clock_timestamp()
    if attempt.step.traits.aftermath:
        return True
    _clock(session, run, worked)
    # Ending the run needs its project's row. If that is taken, the next renewal tries again.
    project = _LOCK_PROJECT.with_for_update(of=Project, key_share=True, skip_locked=True)
    if lifecycle.cap_reached(run) and session.scalar(project, {"attempt": attempt_id}):
        return not enforce_caps(session, run)
    return True


def enforce_caps(session: Session, run: Run) -> bool:
    if run.state == "done" or not (reached := lifecycle.cap_reached(run)):
        return False
    lifecycle.end(session, run, *reached)
    return True


def _clock(session: Session, run: Run, worked: float) -> None:
    """Parallel steps count once: a step adds at most the time since the run's clock was last moved."""
    if worked:
        now = session.connection().execute(_CLOCK).scalar_one()
        run.seconds += max(0, min(worked, (now - run.clocked_at).total_seconds()))
        run.clocked_at = now


def finish(
    session: Session,
    attempt_id: int,
    result: Result,
    artifacts: Mapping[str, str],
    notes: Sequence[str],
    worked: float,
) -> None:
    run, attempt = lock(session, attempt_id)
    for name, sha in artifacts.items():
        blobs.attach(session, run, name, sha)
    for text in notes:
        steps.note(session, run, text)
    candidates.add(session, run, attempt.step, result.candidates(attempt.step.spec))
    if effect := effects.ON_RESULT.get(attempt.step.kind):
        effect(session, run, attempt.step, result)
    if not attempt.step.traits.aftermath:
        _clock(session, run, worked)
    _close(attempt, "done")
    _record(session, run, attempt.step, result)


def keep_evidence(session: Session, attempt_id: int, artifacts: Mapping[str, str]) -> None:
    """For an attempt that gave no result. Its evidence gets per-attempt names, which no step reads."""
    attempt = session.get_one(Attempt, attempt_id)
    run = session.get_one(Run, attempt.run_id)
    # Attempt ids are shared by all teams, so an id would show a team how busy the others are.
    so_far = select(func.count()).where(Attempt.run_id == run.id, Attempt.step_id == attempt.step_id)
    number = session.scalar(so_far.where(Attempt.id <= attempt_id))
    for name, sha in artifacts.items():
        label, _, kind = name.partition(".")
        if kind.endswith(("events", "mission", "reply", "log")):
            blobs.attach(session, run, f"{label}.attempt{number}-{kind}", sha)


def fail(session: Session, attempt_id: int, error: RsiError) -> None:
    run, attempt = lock(session, attempt_id)
    # Only the timeline of a run's page shows this.
    _close(attempt, "errored", error.on_page)
    if isinstance(error, Exhausted) and not attempt.step.traits.aftermath:
        # Every other step would fail too. This one runs again when the run resumes, with no failure counted.
        lifecycle.end(session, run, "failed", Problem(code=error.code, message=str(error)))
    else:
        _count_failure(session, run, attempt.step, error)


def release(session: Session, attempt_id: int, why: str | None = None) -> None:
    """Put a step back through no fault of its own. That uses up no attempt."""
    run, attempt = lock(session, attempt_id)
    _close(attempt, "released", why)
    if why:
        _note_retry(session, run, attempt.step, why)
    _make_ready(session, attempt.step)


def route(session: Session, attempt_id: int, host: HostName, needed: list[str], able: bool) -> None:
    """Record the host and the model connections that a run needs. Its step goes back unless this worker is `able`."""
    run, attempt = lock(session, attempt_id)
    run.host, run.connections = host, needed
    if not able:
        attempt.step.host = host
        release(session, attempt_id)


def cancel(session: Session, run: Run, step: Step, error: RsiError) -> None:
    """End a ready or running step for good. The caller has locked the run."""
    if attempt := session.scalar(select(Attempt).where(steps.open_attempts([step.id]))):
        _close(attempt, "cancelled")
    _record(session, run, step, Errored(code=error.code, message=str(error)))


def cancel_unserved(session: Session, step_id: int) -> None:
    """End a waiting step whose host no worker has, unless one has taken it meanwhile."""
    run = locks.lock_run(session, session.get_one(Step, step_id).run_id)
    step = session.get_one(Step, step_id, populate_existing=True)
    if step.state == "ready":
        fix = f"Install {step.host} on a worker of the {step.queue} queue."
        cancel(session, run, step, MissingProgram(f"No worker that takes steps has {step.host}. {fix}"))


def overdue() -> Select[int]:
    return select(Attempt.id).where(Attempt.ending.is_(None), Attempt.lease_until < func.now())


def expire(session: Session, attempt_id: int, excused_until: datetime) -> tuple[Team, Run, Attempt] | None:
    """Take back a lapsed lease. If its last renewal was before `excused_until`, an outage is to blame, not the step."""
    run, attempt = lock(session, attempt_id)
    if attempt.lease_until >= clock(session):
        return None
    error = Unavailable(f"The worker {attempt.worker} vanished while it ran {attempt.step.name}.")
    states.move(attempt, "lost")
    attempt.error = str(error)
    if attempt.seen_at < excused_until:
        _note_retry(session, run, attempt.step, "Its lease ran out while the cluster was away.")
        _make_ready(session, attempt.step)
    else:
        _count_failure(session, run, attempt.step, error)
    return session.get_one(Team, run.team_id), run, attempt


def _close(attempt: Attempt, ending: Ending, error: str | None = None) -> None:
    states.move(attempt, ending)
    attempt.error, attempt.seen_at = error and storable(error), func.now()


def _make_ready(session: Session, step: Step) -> None:
    states.move(step, "ready")
    step.not_before = func.now()
    wake_after_commit(session, step.queue)


def _note_retry(session: Session, run: Run, step: Step, why: str) -> None:
    steps.note(session, run, f"{step.name} will be tried again: {why}")


def _count_failure(session: Session, run: Run, step: Step, error: RsiError) -> None:
    step.failures += 1
    if isinstance(error, Unavailable) and step.failures < MAX_ATTEMPTS and step.traits.retried:
        states.move(step, "ready")
        step.not_before = func.now() + RETRY_DELAY * step.failures
        _note_retry(session, run, step, str(error))
        return
    if effect := effects.ON_FAILURE.get(step.kind):
        effect(session, run, step)
    if step.traits.noted:
        steps.note(session, run, f"{step.name} errored: {error}")
    on_page = None if error.on_page == str(error) else error.on_page
    _record(session, run, step, Errored(code=error.code, message=str(error), on_page=on_page))


def _record(session: Session, run: Run, step: Step, result: Result) -> None:
    states.move(step, "errored" if isinstance(result, Errored) else "done")
    step.recorded = result.model_dump(mode="json")
    measures.update(session, run, step)
    if not step.traits.aftermath:
        lifecycle.advance(session, run)
        enforce_caps(session, run)
    if effect := effects.ON_END.get(step.kind):
        effect(session, run)
