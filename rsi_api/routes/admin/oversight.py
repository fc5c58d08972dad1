"""Spend and its limits, and the audit log."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.access import audit
from rsi_api.ledger.money import connections, quotas
from rsi_api.ledger.tables import AuditEntry, Call, Connection, Team
from rsi_api.routes.context import Admin, Db
from rsi_api.views.cluster import stamp
from rsi_api.views.spenders import spenders
from rsi_core.wire.administration import (
    AuditView,
    ClusterPolicy,
    ClusterView,
    ConnectionView,
    Grouping,
    ModelLimit,
    Spender,
)

router = APIRouter()
Limit = Annotated[int, Query(ge=1, le=10_000)]
_TEN_YEARS = 10 * 366 * 86_400


@router.get("/spend")
def spend(
    db: Db,
    seconds: Annotated[int, Query(ge=1, le=_TEN_YEARS)] = 3600,
    by: Grouping = "team",
    limit: Limit = 50,
) -> dict[str, list[Spender]]:
    with db.transaction() as session:
        return {"spenders": spenders(session, timedelta(seconds=seconds), by, limit)}


@router.get("/cap")
def cap(db: Db) -> ClusterView:
    with db.transaction() as session:
        return ClusterView(daily_usd=quotas.daily_cap(session), spent_usd=quotas.spent_today(session))


@router.post("/cap")
def set_cap(db: Db, who: Admin, policy: ClusterPolicy) -> ClusterView:
    with db.transaction() as session:
        quotas.set_daily_cap(session, policy.daily_usd)
        audit.record(session, who, "cap", policy.model_dump())
    return cap(db)


@router.get("/models")
def list_models(db: Db) -> dict[str, list[ConnectionView]]:
    """The connections that are limited, or were called in the last day."""
    with db.transaction() as session:
        return {"connections": _connections(session)}


@router.post("/models")
def limit_model(db: Db, who: Admin, limit: ModelLimit) -> dict[str, list[ConnectionView]]:
    with db.transaction() as session:
        connections.limit(session, limit.name, limit.calls)
        audit.record(session, who, "model limit", limit.model_dump())
        return {"connections": _connections(session)}


def _connections(session: Session) -> list[ConnectionView]:
    called = session.scalars(
        select(Call.model).where(Call.created_at > func.now() - timedelta(days=1)).distinct()
    )
    rows = session.execute(
        select(Connection.name, Connection.max_calls, Connection.resting_until > func.now())
    )
    known = {name: (calls, bool(resting)) for name, calls, resting in rows}
    known = dict.fromkeys(map(connections.of_model, called), (None, False)) | known
    return [
        ConnectionView(
            name=name, max_calls=calls, in_flight=connections.in_flight(session, name), resting=resting
        )
        for name, (calls, resting) in sorted(known.items())
    ]


@router.get("/audit")
def audit_log(
    db: Db, limit: Limit = 50, before: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> dict[str, list[AuditView]]:
    """Newest first."""
    query = select(AuditEntry, Team.name).outerjoin(Team).order_by(AuditEntry.id.desc()).limit(limit)
    with db.transaction() as session:
        rows = session.execute(query if before is None else query.where(AuditEntry.id < before))
        return {
            "entries": [
                AuditView(
                    id=str(entry.id),
                    at=stamp(entry.created_at),
                    team=team,
                    user=entry.user_name,
                    action=entry.action,
                    detail=entry.detail,
                )
                for entry, team in rows
            ]
        }
