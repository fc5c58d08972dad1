"""How schedules are shown."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.control import ticks
from rsi_api.ledger.tables import Schedule, Tick
from rsi_core.wire.schedules import ScheduleView, TickView

_TICKS_SHOWN = 10


def of_team(session: Session, team_id: int) -> list[ScheduleView]:
    present = select(Schedule).where(Schedule.team_id == team_id, Schedule.state != "removed")
    return [view(session, each) for each in session.scalars(present.order_by(Schedule.number)).all()]


def view(session: Session, schedule: Schedule) -> ScheduleView:
    size = select(func.jsonb_array_length(Schedule.members)).where(Schedule.id == schedule.id)
    latest = select(Tick).filter_by(schedule_id=schedule.id).order_by(Tick.due.desc()).limit(_TICKS_SHOWN)
    return ScheduleView(
        schedule=f"s{schedule.number}",
        state=schedule.state,
        cron=schedule.cron,
        timezone=schedule.timezone,
        kind=schedule.batch["kind"],
        task=schedule.batch["task"],
        fake=schedule.batch["fake"] is not None,
        repositories=session.scalars(size).one(),
        max_usd=schedule.batch["max_usd"],
        user=schedule.token.user_name,
        token_is_valid=schedule.token.state == "valid",
        next_tick=schedule.next_tick.isoformat() if schedule.next_tick else None,
        obstacle=ticks.obstacle(session, schedule) if schedule.next_tick else None,
        ticks=[
            TickView(
                due=tick.due.isoformat(),
                batch=f"b{tick.batch}" if tick.batch else None,
                skipped=tick.skipped,
                worse_than=f"b{tick.worse_than}" if tick.worse_than else None,
            )
            for tick in session.scalars(latest)
        ],
    )
