"""Bringing a database to the schema of this release."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from rsi_api.ledger.access import grants
from rsi_core.errors import SettingsError

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATION_LOCK = 0x727369


def _folder() -> Path:
    package = Path(__file__).parents[1]
    # The wheel carries the checkout's `alembic` folder inside this package.
    return package / "migrations" if (package / "migrations").is_dir() else package.parent / "alembic"


def config() -> "Config":
    from alembic.config import Config  # Slow to import, and most processes never migrate.

    settings = Config()
    settings.set_main_option("script_location", str(_folder()).replace("%", "%%"))
    return settings


@cache
def _revisions() -> list[str]:
    """Newest first. The name of each migration's file starts with its revision."""
    return sorted(
        (file.name.partition("_")[0] for file in _folder().glob("versions/[0-9]*.py")), reverse=True
    )


def head() -> str:
    return _revisions()[0]


def migrate(session: Session) -> bool:
    """Returns whether there was anything to do. Processes that start this together take turns."""
    session.execute(text("SET LOCAL lock_timeout = 0"))
    session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    grants.require_to_migrate(session)
    if _refuse_unknown(session) == head():
        return False
    from alembic import command

    settings = config()
    settings.attributes["connection"] = session.connection()
    command.upgrade(settings, "head")
    return True


def require_current(session: Session) -> None:
    if _refuse_unknown(session) != head():
        grants.require_no_hidden_ledger(session)
        raise SettingsError("The database's schema is older than this release. Run `rsi admin migrate`.")


def _refuse_unknown(session: Session) -> str | None:
    revision: str | None = None
    if session.scalar(text("SELECT to_regclass('alembic_version')")):
        revision = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in _revisions():
        raise SettingsError(f"The database's schema ({revision}) comes from a newer release. Upgrade rsi.")
    return revision
