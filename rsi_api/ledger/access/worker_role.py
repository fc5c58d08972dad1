"""The Postgres role of workers. They run untrusted code, so it has only the rights that steps need."""

import hashlib
from typing import Any

import psycopg
from psycopg import sql
from sqlalchemy import make_url, text
from sqlalchemy.orm import Session

from rsi_core.errors import SettingsError

# Postgres lets a role lock a row only if it may update some column, which is why `UPDATE (id)` appears.
RIGHTS = {
    "adoption_events": "SELECT, INSERT",
    "adoptions": "SELECT, INSERT",
    "alembic_version": "SELECT",
    "alerts": None,
    "approvals": "SELECT",
    "artifacts": "SELECT, INSERT, UPDATE, DELETE",
    "attempts": "SELECT, INSERT, UPDATE",
    "audit": None,
    "batches": "SELECT, UPDATE (spent_out)",
    "blobs": "SELECT, INSERT, UPDATE (wanted_at)",
    "calls": "SELECT, INSERT, UPDATE, DELETE",
    "candidates": "SELECT, INSERT, UPDATE (offered)",
    "chunks": "SELECT, INSERT",
    "cluster": "SELECT, UPDATE (id)",
    "connections": "SELECT, INSERT (name, resting_until), UPDATE (resting_until)",
    "daily_spend": "SELECT, INSERT, UPDATE (usd)",
    "deliveries": None,
    "drains": "SELECT",
    "holds": "SELECT",
    "lessons": "SELECT, INSERT, UPDATE",
    "locks": "SELECT, INSERT, UPDATE, DELETE",
    "notes": "SELECT, INSERT",
    "outcomes": "SELECT",
    "pieces": "SELECT, INSERT",
    "projects": "SELECT, UPDATE (id)",
    "pushed_branches": "SELECT, INSERT, UPDATE",
    "runs": "SELECT, UPDATE",
    "schedules": None,
    "steps": "SELECT, INSERT, UPDATE",
    "storage_changes": "SELECT, INSERT",
    "teams": "SELECT, UPDATE (served_at, last_adoption)",
    "ticks": None,
    "tokens": None,
    "trials": "SELECT, INSERT, UPDATE (verdict)",
    "web_sessions": None,
    "workers": "SELECT, INSERT, UPDATE, DELETE",
}
_OWNER = text("SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = 'tokens'::regclass")
_SCHEMA = text("SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'tokens'::regclass")
_TOO_STRONG = text(
    "SELECT rolcreaterole OR pg_has_role(relowner, 'MEMBER') OR has_any_column_privilege('tokens', 'INSERT, UPDATE') "
    "FROM pg_roles, pg_class WHERE rolname = session_user AND pg_class.oid = 'tokens'::regclass"
)


def name(session: Session) -> str:
    return f"{session.scalars(_OWNER).one()}_worker"


def is_too_strong(session: Session) -> bool:
    """Whether the session's own role could change the schema or make tokens."""
    return bool(session.scalar(_TOO_STRONG))


def provide(session: Session, password: str | None) -> bool:
    """Create the role if need be, and give it exactly its rights. False if it is missing and cannot be made.

    Without a `password`, a new role gets one that is derived from this session's own.
    """
    role, connection = name(session), _driver(session)
    exists = connection.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [role]).fetchone()
    if password or not exists:
        secret = password or _derived_password(session)
        # Hashed here, so that the server's log never holds the password.
        hashed = secret and connection.pgconn.encrypt_password(
            secret.encode(), role.encode(), b"scram-sha-256"
        )
        statement = sql.SQL("ALTER ROLE {} PASSWORD {}" if exists else "CREATE ROLE {} LOGIN PASSWORD {}")
        try:
            with session.begin_nested():
                _driver(session).execute(
                    statement.format(sql.Identifier(role), hashed.decode() if hashed else None)
                )
        except psycopg.errors.InsufficientPrivilege:
            if exists:
                raise SettingsError(
                    f"This role may not change the password of {role}. As a superuser, run: "
                    f"ALTER ROLE \"{role}\" PASSWORD '...'; Then migrate without RSI_WORKER_PASSWORD."
                ) from None
            return False
    _grant(connection, role)
    return True


def _grant(connection: psycopg.Connection[Any], role: str) -> None:
    schema, database = connection.execute("SELECT current_schema(), current_database()").fetchall()[0]
    statements = [
        # Before Postgres 15, every role may create objects in the schema `public`.
        "REVOKE CREATE ON SCHEMA {schema} FROM PUBLIC",
        # For a role that owns only the tables, Postgres skips these two. A worker then names the one that it lacks.
        "GRANT CONNECT ON DATABASE {database} TO {role}",
        "GRANT USAGE ON SCHEMA {schema} TO {role}",
        f"REVOKE ALL ON {', '.join(RIGHTS)} FROM {{role}}",
        *(f"GRANT {rights} ON {table} TO {{role}}" for table, rights in RIGHTS.items() if rights),
        "GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {role}",
    ]
    names = {"database": database, "schema": schema, "role": role}
    quoted = {key: sql.Identifier(value) for key, value in names.items()}
    connection.execute(sql.SQL("; ".join(statements)).format(**quoted))


def url_from_owners(session: Session, url: str) -> str:
    """The workers' address for the database, given that of the role which migrated it."""
    address = make_url(url).difference_update_query(["user", "password"])
    # The owner may find the tables by a search_path of its own role.
    address = address.update_query_dict({"search_path": session.scalars(_SCHEMA).one()})
    return address.set(username=name(session), password=_derived_password(session)).render_as_string(
        hide_password=False
    )


def _derived_password(session: Session) -> str | None:
    """A one-way function of the session's password. A role that logs in without one gives none."""
    own = _driver(session).info.password
    return hashlib.scrypt(own.encode(), salt=b"rsi worker", n=2**14, r=8, p=1).hex() if own else None


def _driver(session: Session) -> psycopg.Connection[Any]:
    connection = session.connection().connection.driver_connection
    assert isinstance(connection, psycopg.Connection)
    return connection
