"""What every route is given."""

import time
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rsi_api.ledger import teams
from rsi_api.ledger.database import Database
from rsi_core.errors import Unauthorized


def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


Db = Annotated[Database, Depends(_database)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def authenticate(request: Request, db: Db, bearer: _Bearer) -> teams.Caller:
    if bearer is None:
        raise Unauthorized("This cluster needs a token. Set RSI_TOKEN.")
    with db.transaction() as session:
        caller = teams.authenticate(session, bearer.credentials)
    request.app.state.last_request = time.monotonic()
    return caller


Who = Annotated[teams.Caller, Depends(authenticate)]
Number = Annotated[int, Path(ge=0, lt=2**63)]
