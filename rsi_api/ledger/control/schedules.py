"""What people do to schedules. `ticks.py` has what the API does with them by itself."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import clock
from rsi_api.ledger.runs import batches
from rsi_api.ledger.tables import Schedule
from rsi_core.errors import NotFound, UsageError
from rsi_core.repositories import addresses
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.schedules.timing import Timing
from rsi_core.wire.batches import NewBatch
from rsi_core.wire.requests import Remote
from rsi_core.wire.schedules import COMMANDS, NewSchedule, ScheduleState


def add(session: Session, caller: Caller, new: NewSchedule) -> Schedule:
    timing = Timing.parse(new.cron, new.timezone)
    _check(caller, new.batch)
    members = [member.model_dump() for member in new.batch.members]
    team = teams.lock(session, caller.team_id)
    for member in new.batch.members:
        addresses.allowed(member.source.expect(Remote).url, team.git_hosts)
    last = session.scalar(select(func.max(Schedule.number)).filter_by(team_id=caller.team_id))
    schedule = Schedule(
        team_id=caller.team_id,
        number=(last or 0) + 1,
        token_id=caller.token_id,
        cron=timing.cron,
        timezone=timing.zone,
        batch=new.batch.model_dump(exclude={"members", "key", "handoff"}),
        members=members,
        state="active",
        next_tick=timing.after(clock(session)),
    )
    session.add(schedule)
    session.flush()
    detail = {
        "schedule": f"s{schedule.number}",
        "cron": timing.cron,
        "timezone": timing.zone,
        "kind": new.batch.kind,
        "repositories": len(new.batch.members),
        "trusted": any(member.source.expect(Remote).trusted for member in new.batch.members),
        "max_usd": new.batch.max_usd,
    }
    audit.record(session, caller, "schedule add", detail)
    return schedule


def _check(caller: Caller, batch: NewBatch) -> None:
    """What would fail at every tick is refused now, while someone is there to read it."""
    if batch.kind not in COMMANDS or batch.dry_run:
        raise UsageError(f"A schedule's `kind` must be one of {', '.join(COMMANDS)}, and not a dry run.")
    if not batch.members:
        raise UsageError("The list has no repository that a schedule could run on.")
    if RUN_KINDS[batch.kind].traits.needs_model and not batch.fake and batch.max_usd is None:
        raise UsageError("A schedule that calls a model needs a cap. Give --max-usd for each of its batches.")
    for member in batch.members:
        if not isinstance(member.source, Remote):
            raise UsageError(f"{member.repo} is a folder. A schedule needs the URL of each repository.")
    batches.check(caller, batch)


def pause(session: Session, caller: Caller, number: int) -> Schedule:
    """A batch that it has started goes on."""
    return _halt(session, caller, own(session, caller, number, lock=True), "paused", "schedule pause")


def remove(session: Session, caller: Caller, number: int) -> Schedule:
    """The row stays, so that its number is not used again and its last batch is still compared."""
    schedule = own(session, caller, number, lock=True, even_removed=True)
    return _halt(session, caller, schedule, "removed", "schedule remove")


def _halt(
    session: Session, caller: Caller, schedule: Schedule, state: ScheduleState, action: str
) -> Schedule:
    if schedule.state != state:
        schedule.state, schedule.next_tick = state, None
        audit.record(session, caller, action, {"schedule": f"s{schedule.number}"})
    return schedule


def resume(session: Session, caller: Caller, number: int) -> Schedule:
    """The caller becomes its owner. The ticks that fell into a pause are not made up for."""
    schedule = own(session, caller, number, lock=True)
    if (schedule.state, schedule.token_id) != ("active", caller.token_id):
        detail = {"schedule": f"s{number}", "former_owner": schedule.token.user_name}
        audit.record(session, caller, "schedule resume", detail)
        first = schedule.next_tick or Timing(schedule.cron, schedule.timezone).after(clock(session))
        schedule.state, schedule.next_tick, schedule.token_id = "active", first, caller.token_id
        session.flush()
        session.expire(schedule, ["token"])
    return schedule


def own(
    session: Session, caller: Caller, number: int, *, lock: bool = False, even_removed: bool = False
) -> Schedule:
    """A schedule that the caller may act on."""
    query = select(Schedule).filter_by(team_id=caller.team_id, number=number)
    query = query.with_for_update(key_share=True) if lock else query
    if (schedule := session.scalar(query)) is None or (schedule.state == "removed" and not even_removed):
        raise NotFound(f"There is no schedule s{number}.", terminal="`rsi schedule list` shows them.")
    if (owner := schedule.token.user_name) != caller.user:
        caller.require("maintainer", f"Schedule s{number} is {owner}'s. Acting on another's schedule")
    return schedule
