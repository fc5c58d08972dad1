"""Transactions, and the wake-ups that follow them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

import psycopg
from sqlalchemy import (
    ARRAY,
    BigInteger,
    BindParameter,
    ColumnElement,
    SQLColumnExpression,
    any_,
    func,
    select,
    text,
    type_coerce,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from rsi_api.ledger.access import grants
from rsi_api.ledger.engine import connect
from rsi_core.errors import DiskFull, TooLarge, Unreachable

P = ParamSpec("P")
T = TypeVar("T")
# A function of the ledger, which takes the session first.
Transaction = Callable[Concatenate[Session, P], T]
_WAKE = "rsi.wake"
_OUTAGES = (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout)


def clock(session: Session) -> datetime:
    """The database's time at the start of the transaction."""
    return session.scalars(select(func.now())).one()


def among(column: SQLColumnExpression[int], ids: Sequence[int] | BindParameter[Any]) -> ColumnElement[bool]:
    """Like `in_`, but with one parameter however many ids there are."""
    return column == any_(type_coerce(ids, ARRAY(BigInteger)))


def wake_after_commit(session: Session, queue: str) -> None:
    session.info.setdefault(_WAKE, []).append(queue)


class Database:
    def __init__(self, url: str, wake: Callable[[str], None]) -> None:
        self.engine = connect(url)
        self._wake = wake

    @contextmanager
    def transaction(self, *, slow: bool = False, snapshot: bool = False) -> Iterator[Session]:
        """A `slow` one may compute for minutes between statements. A `snapshot` sees no later commit."""
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                if snapshot:
                    session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
                if slow:
                    session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '2min'"))
                yield session
        except PoolTimeout:
            raise Unreachable("The database is too busy to answer.") from None
        except (DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if isinstance(cause, psycopg.errors.DiskFull):
                raise DiskFull("The database's disk is full. Free some space, then try again.") from None
            # The driver reports this as an outage, but trying again cannot help.
            if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
                raise TooLarge("A name or a result is larger than the database can hold.") from None
            fix = grants.for_denial(str(cause), self.engine.url)
            if isinstance(cause, psycopg.errors.InsufficientPrivilege):
                denial = f"The database's role lacks a right: {cause.diag.message_primary}. {fix}"
                raise grants.MissingRight(denial.strip()) from None
            is_lost = isinstance(error, DBAPIError) and error.connection_invalidated
            if is_lost or isinstance(cause, _OUTAGES):
                raise Unreachable(f"The database cannot be reached: {cause} {fix}".strip()) from None
            raise
        for queue in session.info.get(_WAKE, ()):
            self._wake(queue)


class Snapshot(Database):
    """The database for one request that only reads. A transaction inside its one transaction joins that."""

    def __init__(self, database: Database) -> None:
        self.engine, self._wake = database.engine, database._wake
        self._session: Session | None = None

    @contextmanager
    def transaction(self, *, slow: bool = False, snapshot: bool = True) -> Iterator[Session]:
        if self._session is None:
            with super().transaction(slow=slow, snapshot=True) as self._session:
                yield self._session
        elif self._session.in_transaction():
            yield self._session
        else:
            raise RuntimeError(
                "A GET reads one snapshot. Put one `with db.transaction()` around all its reads."
            )
