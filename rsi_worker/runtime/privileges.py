"""A worker never works with the rights of the database's owner."""

import os
import sys

from rsi_api.ledger import schema
from rsi_api.ledger.access import grants, worker_role
from rsi_api.ledger.database import Database
from rsi_core.errors import SettingsError, Unreachable


def drop(database: Database, url: str) -> None:
    """Given the owner's address, restart this process with the workers' role and without that address."""
    with database.transaction() as session:
        if not worker_role.is_too_strong(session):
            grants.require_to_work(session)
            return
        role, lesser = worker_role.name(session), worker_role.url_from_owners(session, url)
    refusal = f"RSI_DATABASE_URL names a role that can change the schema or make tokens, and the role {role}"
    try:
        with Database(lesser, wake=lambda _queue: None).transaction() as session:
            schema.require_current(session)
            if worker_role.is_too_strong(session):
                raise SettingsError(
                    f"{refusal} can too. Take those rights from it, and let no pooler log in as another role."
                )
    except Unreachable as error:
        raise SettingsError(
            f"{refusal} cannot log in in its place. Run `rsi admin migrate` with a password in RSI_WORKER_PASSWORD, "
            f"and give workers the address postgresql://{role}:PASSWORD@HOST/DATABASE. A pooler must know "
            f"that role too. {error}"
        ) from None
    forgotten = ("PGPASSWORD", "RSI_ADMIN_TOKEN")
    variables = {name: value for name, value in os.environ.items() if name not in forgotten}
    os.execve(sys.executable, sys.orig_argv, variables | {"RSI_DATABASE_URL": lesser})
