"""The API as an application: its routes, its errors, and the reconciler that lives beside them."""

import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from rsi_api import alerts, metrics, scheduler
from rsi_api.config import ApiConfig
from rsi_api.ledger.access.grants import MissingRight
from rsi_api.ledger.database import Database
from rsi_api.reconciler import Reconciler, repeat
from rsi_api.routes import (
    admin,
    adoptions,
    batches,
    blobs,
    history,
    identity,
    operations,
    projects,
    runs,
    schedules,
    storage,
)
from rsi_api.routes.context import authenticate
from rsi_api.throttle import Throttle
from rsi_api.web import app as dashboard
from rsi_core.errors import NotFound, RsiError, TooFast, TooLarge, Unreachable, UsageError, explain
from rsi_core.limits import MAX_REQUEST_BYTES, MAX_SNAPSHOT_BYTES

log = logging.getLogger(__name__)


def create_app(database: Database, config: ApiConfig) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        stop, chores = threading.Event(), [Reconciler(database).tick]
        if not config.local:
            chores.append(partial(scheduler.attend, database))
        if config.webhook_url:
            chores.append(partial(alerts.send_due, database, str(config.webhook_url)))
        for chore in chores:
            threading.Thread(target=repeat, args=[chore, stop], daemon=True).start()
        yield
        stop.set()

    app = FastAPIOffline(
        title="rsi", version=version("rsi"), lifespan=lifespan, redoc_url=None, redirect_slashes=False
    )
    app.state.database, app.state.config, app.state.last_request = database, config, time.monotonic()
    app.state.throttle = Throttle(None if config.local else config.requests_per_second)
    app.state.metrics = CollectorRegistry()
    app.state.metrics.register(metrics.Ledger(database))
    for module in (identity, blobs, runs, batches, schedules, adoptions, history, projects, storage, admin):
        app.include_router(module.router, prefix="/v1", dependencies=[Depends(authenticate)])
    app.include_router(operations.router)
    dashboard.attach(app, _public_error)
    app.add_middleware(_limit_size)
    app.add_middleware(metrics.Timing, registry=app.state.metrics)
    for kind in (RsiError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)
    return app


def _limit_size(app: ASGIApp) -> ASGIApp:
    """Only the upload of a blob is a PUT, and it goes to disk as it arrives."""
    small, large = (RequestBodyLimitMiddleware(app, size) for size in (MAX_REQUEST_BYTES, MAX_SNAPSHOT_BYTES))
    return lambda scope, receive, send: (large if scope.get("method") == "PUT" else small)(
        scope, receive, send
    )


def _public_error(request: Request, raised: Exception) -> RsiError:
    error = explain(raised)
    if isinstance(raised, RequestValidationError):
        problems = (f"{'.'.join(map(str, item['loc'][1:]))}: {item['msg']}" for item in raised.errors())
        error = UsageError("; ".join(problems).replace("Value error, ", ""))
    elif isinstance(raised, HTTPException):
        kinds = {kind.status: kind for kind in (NotFound, TooLarge)}
        error = kinds.get(raised.status_code, UsageError)(raised.detail)
    elif not request.app.state.config.local and (
        error is not raised or isinstance(error, Unreachable | MissingRight)
    ):
        # The details can hold addresses inside the cluster, or another team's rows.
        log.warning("%s %s failed: %s", request.method, request.url.path, error)
        what = "cannot serve for now" if isinstance(error, Unreachable) else "has met an error"
        error = type(error)(f"The cluster {what}. Its admins find the cause in the API's log.")
    return error


def _answer_error(request: Request, raised: Exception) -> JSONResponse:
    error = _public_error(request, raised)
    headers = {"Retry-After": "1"} if isinstance(error, TooFast) else None
    return JSONResponse({"error": {"code": error.code, "message": str(error)}}, error.status, headers)
