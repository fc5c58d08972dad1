"""Warnings for the webhook, each of which stays due until it is delivered. A cap warns once per size and period."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from rsi_api.ledger.money import quotas
from rsi_api.ledger.tables import Alert, Team
from rsi_core.text import dollars

WARN_AT = 0.8
RETRY, GIVE_UP = timedelta(seconds=30), timedelta(days=1)


def claim_due(session: Session) -> Sequence[Alert]:
    """Claiming moves an alert's due time on, so of several API processes only one sends it."""
    _consider(session, None, quotas.daily_cap(session), quotas.spent_today(session), quotas.TODAY)
    for team in session.scalars(select(Team).where(Team.monthly_usd.is_not(None)).order_by(Team.id)):
        _consider(
            session, team.name, team.monthly_usd, quotas.spent_this_month(session, team.id), quotas.MONTH
        )
    due = update(Alert).where(Alert.due_at <= func.now(), Alert.created_at > func.now() - GIVE_UP)
    return session.scalars(due.values(due_at=func.now() + RETRY).returning(Alert)).all()


def mark_delivered(session: Session, alert: Alert) -> None:
    session.execute(update(Alert).where(Alert.key == alert.key).values(due_at=None))


def _consider(
    session: Session, team: str | None, cap: float | None, spent: float, since: ColumnElement[date]
) -> None:
    if not cap or spent < round(WARN_AT * cap, 9):
        return
    who, period = (f"The team {team}", "this month") if team else ("The cluster", "today")
    body = {
        "text": f"rsi: {who} has spent {dollars(spent)} of its {dollars(cap)} for {period}.",
        "team": team,
        "cap_usd": cap,
        "spent_usd": spent,
    }
    raise_once(session, func.concat(f"{team or '*'} {cap} ", since), body)


def raise_once(session: Session, key: str | ColumnElement[str], body: Mapping[str, object]) -> None:
    session.execute(insert(Alert).values(key=key, body=body, due_at=func.now()).on_conflict_do_nothing())
