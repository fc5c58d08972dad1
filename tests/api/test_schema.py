import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from rsi_api.ledger import schema
from rsi_api.ledger.tables import Base
from rsi_core.errors import SettingsError


def migrate(database):
    with database.transaction() as session:
        schema.migrate(session)


def test_the_migrations_make_the_tables_that_the_code_expects(empty):
    migrate(empty)

    with empty.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_the_names_of_the_migrations_files_give_their_revisions_in_order():
    scripts = ScriptDirectory.from_config(schema.config()).walk_revisions()
    assert schema._revisions() == [script.revision for script in scripts]


def test_a_schema_that_is_older_or_newer_is_refused(empty):
    with empty.transaction() as session, pytest.raises(SettingsError, match="older"):
        schema.require_current(session)
    migrate(empty)
    with empty.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'future'"))
        for action in (schema.require_current, schema.migrate):
            with pytest.raises(SettingsError, match="newer release"):
                action(session)
