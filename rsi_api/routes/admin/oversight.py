"""Spend and its limits, and the audit log."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from rsi_api.ledger.money import connections, quotas
from rsi_api.routes.context import Admin, Db
from rsi_api.views.cluster import audit_views, connection_views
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
        quotas.set_daily_cap(session, who, policy.daily_usd)
    return cap(db)


@router.get("/models")
def list_models(db: Db) -> dict[str, list[ConnectionView]]:
    """The connections that are limited, or were called in the last day."""
    with db.transaction() as session:
        return {"connections": connection_views(session)}


@router.post("/models")
def limit_model(db: Db, who: Admin, limit: ModelLimit) -> dict[str, list[ConnectionView]]:
    with db.transaction() as session:
        connections.set_limit(session, who, limit)
        return {"connections": connection_views(session)}


@router.get("/audit")
def audit_log(
    db: Db, limit: Limit = 50, before: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> dict[str, list[AuditView]]:
    """Newest first."""
    with db.transaction() as session:
        return {"entries": audit_views(session, limit, before)}
