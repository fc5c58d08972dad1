"""Finding out which right a Postgres role lacks, and naming the statement that grants it."""

import os
import re

from sqlalchemy import URL, text
from sqlalchemy.orm import Session

from rsi_api.ledger.access.worker_role import RIGHTS
from rsi_core.errors import SettingsError

_DENIED = re.compile(r'permission denied for (database|schema|table|sequence) "?([^"\n]+)')
_NEEDED = {
    "database": "CONNECT",
    "schema": "USAGE, CREATE",
    "table": "SELECT, INSERT, UPDATE, DELETE",
    "sequence": "USAGE",
}
_MIGRATE = "Run `rsi admin migrate` as the owner of the tables, which gives workers all their rights"
# No other program has a table of this name.
_LEDGERS = text(
    "SELECT current_user AS role, nspname AS schema, pg_get_userbyid(relowner) AS owner, "
    "pg_has_role(relowner, 'USAGE') AS is_owned, has_schema_privilege(relnamespace, 'USAGE') AS is_usable, "
    "pg_table_is_visible(pg_class.oid) AS is_visible "
    "FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE relname = 'adoption_events' "
    "ORDER BY is_visible DESC"
)
_NOT_HELD = text(
    "SELECT DISTINCT name FROM unnest(CAST(:tables AS text[]), CAST(:rights AS text[]), CAST(:columns AS text[])) "
    "AS needed (name, kind, part) WHERE NOT CASE WHEN part = '' THEN has_table_privilege(name, kind) "
    "ELSE has_column_privilege(name, part, kind) END ORDER BY name"
)


class MissingRight(SettingsError):
    """The fault is in the cluster's set-up, and not in the request that met it."""

    status = 500


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def for_denial(message: str, address: URL) -> str:
    """What to do about Postgres's refusal of a statement or a connection. It is empty if the message is another."""
    if not (denied := _DENIED.search(message)):
        return ""
    kind, name = denied.groups()
    role = address.username or str(address.query.get("user") or os.environ.get("PGUSER", "ROLE"))
    rights: str | None = _NEEDED[kind]
    is_worker = role.endswith("_worker")
    if is_worker:
        rights = {"table": RIGHTS.get(name), "schema": "USAGE"}.get(kind, rights)
    if not rights:
        return "That is not for workers to do. The API and migrations need the address of the tables' owner."
    grant = f"GRANT {rights} ON {kind.upper()} {_quoted(name)} TO {_quoted(role)};"
    if is_worker and kind in ("table", "sequence"):
        return f"{_MIGRATE}, or in the tables' schema: {grant}"
    return f"As the owner of that {kind}, run: {grant}"


def require_to_migrate(session: Session) -> None:
    ledger = session.execute(_LEDGERS).first()
    if ledger and ledger.is_visible and not ledger.is_owned:
        # A worker's role must never get the owner's rights.
        grant = (
            f"As a superuser, you can instead run: GRANT {_quoted(ledger.owner)} TO {_quoted(ledger.role)};"
        )
        raise MissingRight(
            f"The role {ledger.role} does not own the tables, so it cannot migrate them. Put the role {ledger.owner} "
            f"in RSI_DATABASE_URL. {'' if ledger.role == f'{ledger.owner}_worker' else grant}".strip()
        )
    where = text("SELECT current_schema(), current_user, current_setting('search_path')")
    schema, role, path = session.execute(where).one()
    if schema is None:
        wanted = _quoted(path.rpartition(",")[2].strip(' "') or "public")
        raise MissingRight(
            f"The role {role} can use no schema on its search_path ({path}). As the database's owner, run: "
            f"CREATE SCHEMA IF NOT EXISTS {wanted}; GRANT USAGE, CREATE ON SCHEMA {wanted} TO {_quoted(role)};"
        )


def require_no_hidden_ledger(session: Session) -> None:
    """For a role that sees no tables. Postgres leaves a schema that it may not use off its path, without a word."""
    if (ledger := session.execute(_LEDGERS).first()) is None or ledger.is_visible:
        return
    if ledger.is_usable:
        fix = f"Add search_path={ledger.schema} to the parameters of RSI_DATABASE_URL."
    else:
        fix = f"As its owner, run: GRANT USAGE ON SCHEMA {_quoted(ledger.schema)} TO {_quoted(ledger.role)};"
    raise MissingRight(
        f"The role {ledger.role} cannot see rsi's tables in the schema {ledger.schema}. {fix} "
        "For a new cluster in another schema, run `rsi admin migrate` instead."
    )


def require_to_work(session: Session) -> None:
    """A worker that lacks a right would find that out only in a step, which may have been paid for."""
    needed = [
        (table, right, column.strip())
        for table, rights in RIGHTS.items()
        for right, columns in re.findall(r"(\w+)(?: \((.*?)\))?", rights or "")
        for column in columns.split(",")
    ]
    lists = dict(zip(("tables", "rights", "columns"), map(list, zip(*needed, strict=True)), strict=True))
    if tables := session.scalars(_NOT_HELD, lists).all():
        role, schema, *_ = session.execute(_LEDGERS).all()[0]
        grants = " ".join(
            f"GRANT {RIGHTS[table]} ON {_quoted(schema)}.{table} TO {_quoted(role)};" for table in tables
        )
        raise MissingRight(f"The role {role} lacks rights that a worker needs. {_MIGRATE}, or: {grants}")
