"""What every route is given: the database, and a caller who has at least the route's role."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rsi_api.config import ApiConfig
from rsi_api.ledger.access import tokens
from rsi_api.ledger.access.tokens import Caller
from rsi_api.ledger.database import Database, Snapshot
from rsi_core.errors import Unauthorized
from rsi_core.wire.views import Role


# FastAPI calls an `async` dependency in place, and hands any other to a thread.
async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _for_method(request: Request) -> Database:
    database = await _database(request)
    return Snapshot(database) if request.method == "GET" else database


async def _config(request: Request) -> ApiConfig:
    config: ApiConfig = request.app.state.config
    return config


# A GET gets one snapshot, so that no answer mixes two moments. The few that write ask for `WritableDb`.
Db = Annotated[Database, Depends(_for_method)]
WritableDb = Annotated[Database, Depends(_database)]
Config = Annotated[ApiConfig, Depends(_config)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@contextmanager
def counting_refusals(request: Request) -> Iterator[None]:
    """A failure to authenticate counts against the limit of the caller's address."""
    try:
        yield
    except Unauthorized:
        request.app.state.throttle.count(f"address {request.client.host if request.client else ''}")
        raise


def count_request(request: Request, token_id: int) -> None:
    request.app.state.throttle.count(f"token {token_id}")
    request.app.state.last_request = time.monotonic()


def authenticate(request: Request, db: WritableDb, bearer: Bearer) -> Caller:
    with counting_refusals(request):
        if bearer is None:
            raise Unauthorized("This cluster needs a token. Use `rsi login`, or set RSI_TOKEN.")
        with db.transaction() as session:
            caller = tokens.authenticate(session, bearer.credentials)
    count_request(request, caller.token_id)
    return caller


def _at_least(role: Role) -> Callable[[Caller], Caller]:
    def check(caller: Annotated[Caller, Depends(authenticate)]) -> Caller:
        caller.require(role)
        return caller

    return check


Viewer = Annotated[Caller, Depends(authenticate)]
Member = Annotated[Caller, Depends(_at_least("member"))]
Maintainer = Annotated[Caller, Depends(_at_least("maintainer"))]
require_admin = Depends(_at_least("admin"))
Admin = Annotated[Caller, require_admin]
Number = Annotated[int, Path(ge=0, lt=2**63)]
