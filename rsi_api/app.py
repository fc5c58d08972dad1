"""The API as an application: its routes, its errors, and the reconciler that lives beside them."""

import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exists, select
from starlette.exceptions import HTTPException

from rsi_api.ledger import steps
from rsi_api.ledger.database import Database
from rsi_api.ledger.tables import Run
from rsi_api.reconciler import Reconciler
from rsi_api.routes import adoptions, blobs, runs
from rsi_api.routes.context import authenticate
from rsi_core.errors import NotFound, RsiError, UsageError, explain
from rsi_core.views import Health


def create_app(database: Database) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        threading.Thread(target=Reconciler(database).run, args=[stop], name="reconciler", daemon=True).start()
        yield
        stop.set()

    app = FastAPI(title="rsi", version=version("rsi"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.database, app.state.last_request = database, time.monotonic()
    for module in (blobs, runs, adoptions):
        app.include_router(module.router, prefix="/v1", dependencies=[Depends(authenticate)])
    for kind in (RsiError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)

    @app.get("/healthz")
    def health() -> Health:
        with database.transaction() as session:
            busy = session.scalar(select(exists().where(Run.state != "done") | exists().where(steps.ACTIVE)))
        return Health(busy=bool(busy), idle_seconds=time.monotonic() - app.state.last_request)

    return app


def _answer_error(_request: Request, raised: Exception) -> JSONResponse:
    error: RsiError
    if isinstance(raised, RequestValidationError):
        problems = (f"{'.'.join(map(str, item['loc'][1:]))}: {item['msg']}" for item in raised.errors())
        error = UsageError("; ".join(problems))
    elif isinstance(raised, HTTPException):
        error = (NotFound if raised.status_code == NotFound.status else UsageError)(raised.detail)
    else:
        error = explain(raised)
    return JSONResponse({"error": {"code": error.code, "message": str(error)}}, error.status)
