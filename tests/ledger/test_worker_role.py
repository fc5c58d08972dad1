"""What a worker may do in Postgres."""

import psycopg

from rsi_api.ledger.access.worker_role import RIGHTS
from rsi_api.ledger.tables import Base


def test_every_table_has_its_rights_stated():
    assert RIGHTS.keys() == {*Base.metadata.tables, "alembic_version"}


def test_a_worker_cannot_change_the_schema_make_tokens_approve_or_lift_limits(ledger):
    allowed = []
    with psycopg.connect(ledger.worker_url) as connection:
        for statement in (
            "DROP TRIGGER append_only ON approvals",
            "ALTER TABLE adoptions DISABLE TRIGGER ALL",
            "SET session_replication_role = replica",
            "CREATE TABLE mine ()",
            "CREATE ROLE mine",
            "SET ROLE rsi",
            "COPY (SELECT 1) TO PROGRAM 'true'",
            "SELECT sha FROM tokens",
            "INSERT INTO tokens SELECT * FROM json_populate_recordset(NULL::tokens, '[]')",
            "UPDATE tokens SET role = 'admin'",
            "DELETE FROM web_sessions",
            "INSERT INTO approvals SELECT * FROM approvals WHERE false",
            "UPDATE teams SET git_hosts = '[]'",
            "UPDATE projects SET mode = 'auto'",
            "UPDATE cluster SET daily_usd = NULL",
            "UPDATE batches SET max_usd = NULL",
            "DELETE FROM holds",
            "UPDATE alembic_version SET version_num = 'other'",
        ):
            try:
                connection.execute(statement)
                allowed.append(statement)
            except psycopg.errors.InsufficientPrivilege:
                pass
            connection.rollback()

    assert allowed == []
