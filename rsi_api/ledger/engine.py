"""Connections to Postgres, directly or through a pooler such as PgBouncer in transaction mode.

A pooler refuses settings at start-up, and lends each transaction another of the server's sessions. So a direct
connection gets its settings once, and a pooled one gets them in every transaction and prepares no statement.
"""

import json
import os
import re
from functools import partial
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session, SessionTransaction
from sqlalchemy.pool import ConnectionPoolEntry

from rsi_core.errors import SettingsError
from rsi_core.text import storable

# The address may override these and the next.
_SERVER_SETTINGS = {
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
_CLIENT_SETTINGS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
# Days of spend end at midnight in UTC, and text is UTF-8, whatever the address says.
_FIXED = {"timezone": "UTC", "client_encoding": "utf8"}
# One of libpq's `options`. Spaces separate them, and a backslash escapes the next character.
_OPTION = re.compile(r"(?:-c\s*|--)(?P<name>[\w.-]+)=(?P<value>(?:\\.|\S)*)|(?:\\.|\S)+")
_EACH_TRANSACTION = "rsi.settings"


def connect(url: str) -> Engine:
    address = _parse(url)
    settings, unread = _settings(address)
    engine = create_engine(
        address.difference_update_query(["search_path"]),
        pool_size=8,
        max_overflow=8,
        pool_pre_ping=True,
        hide_parameters=True,
        json_serializer=lambda value: json.dumps(_storable(value)),
        connect_args={
            **{name: value for name, value in _CLIENT_SETTINGS.items() if name not in address.query},
            "client_encoding": _FIXED["client_encoding"],
            "options": unread,
        },
    )
    event.listen(engine, "connect", partial(_set_up, _SERVER_SETTINGS | settings | _FIXED), insert=True)
    return engine


def _parse(url: str) -> URL:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise SettingsError(
            "RSI_DATABASE_URL must look like postgresql://user:password@host/database"
        ) from None
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if unknown := sorted(address.query.keys() - known - {"search_path"}):
        raise SettingsError(
            f'RSI_DATABASE_URL has the parameter "{unknown[0]}", which Postgres does not know. Remove it. '
            "A setting of the server goes in as options=-c%20NAME%3DVALUE."
        )
    return address


def _settings(address: URL) -> tuple[dict[str, str], str]:
    """The server's settings in the address, and its other `options`, by which some providers route a connection."""
    query, settings, unread = address.normalized_query, {}, []
    for option in _OPTION.finditer(" ".join(query.get("options", [os.environ.get("PGOPTIONS", "")]))):
        if option["name"]:
            settings[option["name"].lower().replace("-", "_")] = re.sub(r"\\(.)", r"\1", option["value"])
        else:
            unread.append(option[0])
    if "search_path" in query:
        settings["search_path"] = query["search_path"][-1]
    return settings, " ".join(unread)


def _set_up(
    settings: dict[str, str], connection: psycopg.Connection[Any], entry: ConnectionPoolEntry
) -> None:
    def applying(only_for_transaction: sql.Composable) -> sql.Composable:
        call = sql.SQL("set_config({}, {}, {})")
        return sql.SQL(", ").join(call.format(*each, only_for_transaction) for each in settings.items())

    # A pooler makes up the process id that it gives a client.
    is_pooled = sql.SQL("pg_backend_pid() <> {}").format(connection.info.backend_pid)
    connection.autocommit = True
    try:
        row = connection.execute(sql.SQL("SELECT {}, {}").format(is_pooled, applying(is_pooled))).fetchone()
    except (psycopg.DataError, psycopg.ProgrammingError, psycopg.errors.CantChangeRuntimeParam) as error:
        raise SettingsError(
            f"Postgres refuses one of the options in RSI_DATABASE_URL: {error.diag.message_primary}."
        ) from None
    connection.autocommit = False
    if row and row[0]:
        connection.prepare_threshold = None
        statement = sql.SQL("SELECT {}").format(applying(sql.Literal(True)))
        entry.info[_EACH_TRANSACTION] = statement.as_string(connection).replace("%", "%%")


@event.listens_for(Session, "after_begin")
def _apply_settings(_session: Session, transaction: SessionTransaction, connection: Connection) -> None:
    if not transaction.nested and (statement := connection.info.get(_EACH_TRANSACTION)):
        connection.exec_driver_sql(statement)


def _storable(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
    return value
