"""Finding what the reconciler must repair. It asks every second, so one statement finds it all."""

from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable, exists, func, select
from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import cross_checks
from rsi_api.ledger.money import spend
from rsi_api.ledger.runs import attempts, batches, locks


class Repairs(NamedTuple):
    now: datetime
    overdue_attempts: list[int]
    orphaned_calls: list[int]
    unserved_steps: list[int]
    runs_with_needless_locks: list[int]
    runs_at_free_locks: list[int]
    any_unaffordable_runs: bool


def needed(session: Session) -> Repairs:
    return Repairs(*session.connection().execute(_statement()).one())


@cache
def _statement() -> Executable:
    """Built once, since that takes several times as long as running it."""
    queries = attempts.overdue(), spend.orphaned(), cross_checks.unserved(), locks.needless(), locks.to_take()
    ids = (func.array(query.scalar_subquery()) for query in queries)
    return select(func.now(), *ids, exists().where(locks.LIVE, batches.unaffordable()))
