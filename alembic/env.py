"""Migrations run inside the transaction that `rsi_api.ledger.schema` hands over."""

from alembic import context

from rsi_api.ledger.tables import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
