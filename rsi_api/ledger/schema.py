"""Bringing a database to the schema of this release."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from rsi_core.errors import SettingsError

_MIGRATION_LOCK = 0x727369


def config() -> Config:
    package = Path(__file__).parents[1]
    # The wheel carries the checkout's `alembic` folder inside this package.
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parent / "alembic"
    settings = Config()
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    return settings


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(config()).walk_revisions()]


def head() -> str:
    return _revisions()[0]


def migrate(session: Session) -> bool:
    """Returns whether there was anything to do. Processes that start this together take turns."""
    session.execute(text("SET LOCAL lock_timeout = 0"))
    session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if _refuse_unknown(session) == head():
        return False
    settings = config()
    settings.attributes["connection"] = session.connection()
    command.upgrade(settings, "head")
    return True


def require_current(session: Session) -> None:
    if _refuse_unknown(session) != head():
        raise SettingsError("The database's schema is older than this release. Run `rsi admin migrate`.")


def _refuse_unknown(session: Session) -> str | None:
    revision = MigrationContext.configure(session.connection()).get_current_revision()
    if revision is not None and revision not in _revisions():
        raise SettingsError(f"The database's schema ({revision}) comes from a newer release. Upgrade rsi.")
    return revision
