from fastapi import APIRouter

from rsi_api.ledger.control import schedules
from rsi_api.routes.context import Config, Db, Member, Viewer
from rsi_api.views.fleet.schedules import of_team, view
from rsi_core.errors import Refused
from rsi_core.schedules.wording import NOT_LOCAL
from rsi_core.wire.schedules import NewSchedule, ScheduleNumber, ScheduleView

router = APIRouter(prefix="/schedules", tags=["schedules"])


@router.get("")
def list_schedules(db: Db, who: Viewer) -> dict[str, list[ScheduleView]]:
    with db.transaction() as session:
        return {"schedules": of_team(session, who.team_id)}


@router.post("")
def add(db: Db, who: Member, config: Config, new: NewSchedule) -> ScheduleView:
    if config.local:
        raise Refused(NOT_LOCAL)
    with db.transaction() as session:
        return view(session, schedules.add(session, who, new))


@router.post("/{number}/pause")
def pause(db: Db, who: Member, number: ScheduleNumber) -> ScheduleView:
    with db.transaction() as session:
        return view(session, schedules.pause(session, who, number))


@router.post("/{number}/resume")
def resume(db: Db, who: Member, number: ScheduleNumber) -> ScheduleView:
    """From now on, its batches have the rights of the caller's token."""
    with db.transaction() as session:
        return view(session, schedules.resume(session, who, number))


@router.post("/{number}/remove")
def remove(db: Db, who: Member, number: ScheduleNumber) -> ScheduleView:
    with db.transaction() as session:
        return view(session, schedules.remove(session, who, number))
