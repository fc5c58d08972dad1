"""A team's dollars for the month and the cluster's for the day, both by the calendar of UTC."""

from collections.abc import Iterator
from decimal import Decimal

from sqlalchemy import ColumnElement, Date, cast, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit, teams
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.tables import Call, Cluster, DailySpend, Team
from rsi_core.errors import QuotaReached
from rsi_core.metering.allowance import CapBalance
from rsi_core.text import dollars

TODAY = cast(func.now(), Date)
MONTH = cast(func.date_trunc("month", func.now()), Date)


def daily_cap(session: Session) -> float | None:
    return session.scalar(select(Cluster.daily_usd))


def set_daily_cap(session: Session, caller: Caller, usd: float | None) -> None:
    row = insert(Cluster).values(id=1, daily_usd=usd)
    session.execute(row.on_conflict_do_update(index_elements=["id"], set_={"daily_usd": usd}))
    audit.record(session, caller, "cap", {"daily_usd": usd})


def spent_today(session: Session) -> float:
    return _spent(session, DailySpend.day == TODAY)


def spent_this_month(session: Session, team_id: int) -> float:
    return _spent(session, DailySpend.team_id == team_id, DailySpend.day >= MONTH)


def _spent(session: Session, *where: ColumnElement[bool]) -> float:
    return float(session.scalar(select(func.sum(DailySpend.usd)).where(*where)) or 0)


def book(session: Session, team_id: int, usd: Decimal) -> None:
    row = insert(DailySpend).values(team_id=team_id, day=TODAY, usd=usd)
    session.execute(
        row.on_conflict_do_update(index_elements=["team_id", "day"], set_={"usd": DailySpend.usd + usd})
    )


def reserved(session: Session, *where: ColumnElement[bool]) -> float:
    return float(session.scalar(select(func.sum(Call.usd)).where(Call.in_flight, *where)) or 0)


def rooms(session: Session, team_id: int) -> Iterator[CapBalance]:
    """What the caps leave. Their rows stay locked, so no other call can reserve from them meanwhile.

    Reservations are read before spend, so a call that settles in between is counted twice and not missed.
    """
    capped = select(Cluster.daily_usd).where(Cluster.daily_usd.is_not(None))
    if (daily := session.scalar(capped.with_for_update())) is not None:
        in_flight = reserved(session)
        # The cap's amount is left out, since it would tell one team what the others spend.
        yield CapBalance("daily_usd", "the cluster's cap for today", daily - spent_today(session), in_flight)
    if session.scalar(select(Team.monthly_usd).where(Team.id == team_id)) is None:
        return
    if (monthly := teams.lock(session, team_id).monthly_usd) is not None:
        in_flight = reserved(session, Call.team_id == team_id)
        name = f"the team's {dollars(monthly)} for this month"
        yield CapBalance("monthly_usd", name, monthly - spent_this_month(session, team_id), in_flight)


def require_left(session: Session, team: Team) -> None:
    if team.monthly_usd is not None and spent_this_month(session, team.id) >= team.monthly_usd:
        raise QuotaReached(
            f"Your team has spent its {dollars(team.monthly_usd)} for this month. Ask an admin."
        )
    if (daily := daily_cap(session)) is not None and spent_today(session) >= daily:
        raise QuotaReached(
            "The cluster has spent its dollars for today. Ask an admin, or try after midnight UTC."
        )
