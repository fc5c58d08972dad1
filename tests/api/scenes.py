"""Putting back what a release stored."""

import json
from pathlib import Path

from alembic import command
from sqlalchemy import text

from rsi_api.ledger import schema

RELEASED = Path(__file__).with_name("released")


def restore(session, tables, revision="0001"):
    settings = schema.config()
    settings.attributes["connection"] = session.connection()
    command.upgrade(settings, revision)
    # Tables refer to each other in circles, so no order of rows satisfies the foreign keys.
    session.execute(text("SET LOCAL session_replication_role = replica"))
    for table, rows in tables.items():
        insert = f"INSERT INTO {table} SELECT * FROM jsonb_populate_recordset(NULL::{table}, :rows)"
        session.execute(text(insert), {"rows": json.dumps(rows)})
