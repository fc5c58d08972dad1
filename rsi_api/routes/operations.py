"""What load balancers and monitors ask."""

import hmac
import time

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from rsi_api.ledger import schema
from rsi_api.routes.context import Bearer, Config, Db, authenticate
from rsi_api.views.cluster import is_busy
from rsi_core.errors import SettingsError, Unreachable

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def health(request: Request, db: Db, config: Config) -> dict[str, bool | float]:
    """The process is alive. The local cluster also says whether it is in use."""
    if not config.local:
        return {"ok": True}
    with db.transaction() as session:
        busy = is_busy(session)
    return {"ok": True, "busy": busy, "idle_seconds": time.monotonic() - request.app.state.last_request}


@router.get("/readyz")
def readiness(db: Db) -> dict[str, bool]:
    """Postgres answers, with this release's schema. Redis is not asked, since work goes on without it."""
    try:
        with db.transaction() as session:
            schema.require_current(session)
    except SettingsError as error:
        raise Unreachable(str(error)) from None
    return {"ok": True}


@router.get("/metrics")
def metrics(request: Request, db: Db, config: Config, bearer: Bearer) -> Response:
    """The metrics name teams, so they need RSI_METRICS_TOKEN or an admin's token."""
    offered = bearer.credentials.encode() if bearer else b""
    if not (config.metrics_token and hmac.compare_digest(offered, config.metrics_token.encode())):
        authenticate(request, db, bearer).require("admin")
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
