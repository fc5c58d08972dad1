"""A schedule's ticks. One transaction records a tick, submits its batch and sets the next tick."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.control import pauses
from rsi_api.ledger.database import among, clock
from rsi_api.ledger.money import alerts, quotas
from rsi_api.ledger.runs import batches, lifecycle, locks
from rsi_api.ledger.tables import Project, Run, Schedule, Tick, Token
from rsi_core.comparison import wording
from rsi_core.errors import QuotaReached, Refused, UsageError
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.schedules.timing import Timing
from rsi_core.text import advice, one_line
from rsi_core.wire.batches import NewBatch
from rsi_core.wire.changes import Changes
from rsi_core.wire.views import UNFINISHED

# How many regressions a warning lists.
_WARNED_OF = 20
_FAILED = "The cluster has met an error. Its admins find the cause in the API's log."


def _any_run(*where: ColumnElement[bool]) -> ColumnElement[bool]:
    """Whether the batch of the enclosing query's tick has such a run."""
    return exists().where(Run.team_id == Tick.team_id, Run.batch == Tick.batch, *where)


def due(session: Session) -> Sequence[int]:
    """The ids of the schedules whose next tick has come."""
    come = select(Schedule.id).where(Schedule.next_tick <= func.now())
    return session.scalars(come.order_by(Schedule.next_tick, Schedule.id)).all()


def take(session: Session, schedule_id: int, *, has_failed: bool = False) -> None:
    """Does nothing if another process has taken the tick, or is taking it. A tick that `has_failed` is skipped."""
    come = select(Schedule).where(Schedule.id == schedule_id, Schedule.next_tick <= func.now())
    schedule = session.scalar(come.with_for_update(key_share=True, skip_locked=True))
    if schedule is None or (first := schedule.next_tick) is None:
        return
    timing, now = Timing(schedule.cron, schedule.timezone), clock(session)
    latest, schedule.next_tick = timing.latest(first, now), timing.after(now)
    if latest != first:
        missed = f"The cluster was down, and missed every tick from this one until {timing.shown(latest)}."
        _record(session, schedule, first, missed)
    # The tick is known only if the database's clock was set back.
    if session.get(Tick, (schedule.id, latest)) is None:
        _record(session, schedule, latest, _FAILED if has_failed else _submit(session, schedule))


def _record(session: Session, schedule: Schedule, due: datetime, fate: int | str) -> None:
    batch, skipped = (fate, None) if isinstance(fate, int) else (None, fate)
    if session.get(Tick, (schedule.id, due)) is None:
        session.add(
            Tick(
                team_id=schedule.team_id,
                schedule_id=schedule.id,
                due=due,
                batch=batch,
                skipped=skipped,
                open=batch is not None,
            )
        )


def _submit(session: Session, schedule: Schedule) -> int | str:
    """The number of the new batch, or why there is none."""
    # A pause, a retry or a revocation that is under way commits either before these locks or after the batch.
    teams.lock(session, schedule.team_id)
    token = session.get_one(Token, schedule.token_id, with_for_update={"read": True})
    if reason := obstacle(session, schedule):
        return reason
    live = select(Tick.batch).where(Tick.schedule_id == schedule.id, _any_run(locks.LIVE))
    if last := session.scalar(live.limit(1)):
        return f"Batch b{last} had not ended."
    owner = Caller(token.id, token.team_id, token.user_name, token.role)
    new = NewBatch.model_validate(schedule.batch | {"members": schedule.members})
    try:
        with session.begin_nested():
            return batches.submit(session, owner, new).number
    except (Refused, UsageError) as error:
        return str(error)


def obstacle(session: Session, schedule: Schedule) -> str | None:
    """Why the schedule's owner may not start its batch now."""
    token, traits = schedule.token, RUN_KINDS[schedule.batch["kind"]].traits
    if token.state != "valid":
        fix = advice.TAKE_OVER.format(schedule=schedule.number)
        return f"The token of {token.user_name} is {token.state}. {fix}"
    run = Run(team_id=token.team_id, user_name=token.user_name, kind=schedule.batch["kind"])
    for mode in ("draining", "paused"):
        if restriction := pauses.on(session, run, mode, traits.queues):
            return f"The {restriction.queue} queue is {mode}: {pauses.describe(restriction)}."
    try:
        lifecycle.require_storage(session, run)
        if traits.needs_model and not schedule.batch["fake"]:
            quotas.require_left(session, token.team)
    except QuotaReached as error:
        return str(error)
    return None


def ended(session: Session) -> Sequence[Tick]:
    """The ticks whose batches have ended, and have not been compared since."""
    return session.scalars(select(Tick).where(Tick.open, ~_any_run(locks.LIVE)).order_by(Tick.due)).all()


def close(session: Session, schedule_id: int, due: datetime) -> Tick | None:
    """None if another process has closed it or is closing it, or if its batch goes on again."""
    tick = session.get(Tick, (schedule_id, due), with_for_update={"key_share": True, "skip_locked": True})
    # This is a statement of its own, so that it sees a retry that committed just before the lock was taken.
    going = select(Tick.batch).filter_by(schedule_id=schedule_id, due=due).where(_any_run(locks.LIVE))
    if tick is None or not tick.open or session.scalar(going):
        return None
    tick.open, tick.worse_than = False, None
    return tick


def batches_before(session: Session, tick: Tick) -> Iterator[tuple[int, set[str]]]:
    """Each project's last batch before this one in which its run finished, so that no outage hides a regression.

    Gives the schedule's batches, newest first, each with the keys of its projects.
    """
    finished = Run.outcome.not_in(UNFINISHED)

    def projects(batch: int | None) -> dict[int, str]:
        query = select(Project.id, Project.key).join(Run, Run.project_id == Project.id).where(finished)
        return dict(session.execute(query.where(Run.team_id == tick.team_id, Run.batch == batch)).all())

    left = projects(tick.batch)
    earlier = select(Tick.batch).where(Tick.schedule_id == tick.schedule_id, Tick.due < tick.due)
    while left:
        with_evidence = earlier.where(_any_run(finished, among(Run.project_id, list(left))))
        if (batch := session.scalar(with_evidence.order_by(Tick.due.desc()).limit(1))) is None:
            return
        yield batch, {left.pop(each) for each in projects(batch) if each in left}


def warn(session: Session, tick: Tick, since: int, changes: Changes) -> None:
    """Record that the tick's batch is worse. The webhook hears of a batch once, however often that is retried."""
    tick.worse_than = since
    team, name = tick.schedule.token.team.name, f"s{tick.schedule.number}"
    command, found = wording.command(changes["batch"], changes["since"]), wording.regressions(changes)
    body = {
        # Chat services give markup a meaning, so the text quotes nothing from agents or repositories.
        "text": f"rsi: Schedule {name} of the team {team}. {wording.verdict(changes)} See `{command}`.",
        "team": team,
        "schedule": name,
        "batch": changes["batch"],
        "since": changes["since"],
        "regressions": [each | {"what": one_line(each["what"], 400)} for each in found[:_WARNED_OF]],
    }
    alerts.raise_once(session, f"worse {tick.team_id} {tick.batch}", body)
