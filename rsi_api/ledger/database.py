"""Transactions, and the wake-ups that follow them."""

import json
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
    Engine,
    SQLColumnExpression,
    any_,
    create_engine,
    func,
    make_url,
    select,
    text,
    type_coerce,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from rsi_core.errors import DiskFull, SettingsError, TooLarge, Unreachable
from rsi_core.text import storable

P = ParamSpec("P")
T = TypeVar("T")
# A function of the ledger, which takes the session first.
Transaction = Callable[Concatenate[Session, P], T]
_WAKE = "rsi.wake"
_SERVER_SETTINGS = {
    "timezone": "UTC",
    # In a busy cluster a claim's estimated cost triggers JIT compilation, which takes far longer than running it.
    "jit": "off",
    # Frees the rows that a frozen process has locked.
    "idle_in_transaction_session_timeout": "10s",
    # That process's other transactions may wait for the same row, and each would then lock it for as long again.
    "lock_timeout": "8s",
    # Frees the connections of a machine that has vanished, which would otherwise stay for two hours.
    "tcp_keepalives_idle": "30s",
    "tcp_keepalives_interval": "5s",
    "tcp_user_timeout": "60s",
}


def connect(url: str) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise SettingsError(
            "RSI_DATABASE_URL must look like postgresql://user:password@host/database"
        ) from None
    return create_engine(
        address,
        pool_size=8,
        max_overflow=8,
        pool_pre_ping=True,
        hide_parameters=True,
        json_serializer=lambda value: json.dumps(_storable(value)),
        connect_args={
            "connect_timeout": 5,
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "tcp_user_timeout": 15_000,
            "client_encoding": "utf8",
            "options": " ".join(f"-c {name}={value}" for name, value in _SERVER_SETTINGS.items()),
        },
    )


def _storable(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
    return value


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
        except DBAPIError as error:
            if isinstance(error.orig, psycopg.errors.DiskFull):
                raise DiskFull("The database's disk is full. Free some space, then try again.") from None
            # The driver reports this as an outage, but trying again cannot help.
            if isinstance(error.orig, psycopg.errors.ProgramLimitExceeded):
                raise TooLarge("A name or a result is larger than the database can hold.") from None
            if isinstance(error, OperationalError) or error.connection_invalidated:
                raise Unreachable(f"The database cannot be reached: {error.orig}") from None
            raise
        for queue in session.info.get(_WAKE, ()):
            self._wake(queue)
