"""Bringing a database to the schema of this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select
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


def migrate(session: Session) -> None:
    """Safe to start in several processes at once: they take turns."""
    session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    _refuse_unknown(session)
    settings = config()
    settings.attributes["connection"] = session.connection()
    command.upgrade(settings, "head")


def require_current(session: Session) -> None:
    if _refuse_unknown(session) != ScriptDirectory.from_config(config()).get_current_head():
        raise SettingsError("The database's schema is older than this release. Run `rsi admin migrate`.")


def _refuse_unknown(session: Session) -> str | None:
    revision = MigrationContext.configure(session.connection()).get_current_revision()
    known = {script.revision for script in ScriptDirectory.from_config(config()).walk_revisions()}
    if revision is not None and revision not in known:
        raise SettingsError(f"The database's schema ({revision}) comes from a newer release. Upgrade rsi.")
    return revision
