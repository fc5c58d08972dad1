"""Starts the batches of schedules that are due, and compares each batch that ends with the one before."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rsi_api.ledger.access import teams
from rsi_api.ledger.control import ticks
from rsi_api.ledger.database import Database
from rsi_api.ledger.tables import Tick
from rsi_api.views.fleet import changes
from rsi_core.errors import Unreachable

log = logging.getLogger(__name__)


def attend(database: Database) -> None:
    """Any number of processes can do this at once."""
    with database.transaction() as session:
        due, ended = ticks.due(session), ticks.ended(session)
    for schedule_id in due:
        with _apart(schedule_id):
            _take(database, schedule_id)
    for tick in ended:
        with _apart(tick.schedule_id):
            _compare(database, tick)


def _take(database: Database, schedule_id: int) -> None:
    """Only an outage is worth another try. Any other fault would come again every second, with the team locked."""
    try:
        with database.transaction() as session:
            ticks.take(session, schedule_id)
    except Exception as error:
        if not isinstance(error, Unreachable):
            with database.transaction() as session:
                ticks.take(session, schedule_id, has_failed=True)
        raise


def _compare(database: Database, ended: Tick) -> None:
    with database.transaction(slow=True) as session:
        tick = ticks.close(session, ended.schedule_id, ended.due)
        if not (tick and tick.batch):
            return
        batch = teams.batch(session, tick.team_id, tick.batch)
        for since, projects in ticks.batches_before(session, tick):
            compare = partial(changes.since, session, batch, teams.batch(session, tick.team_id, since))
            # The other projects have been compared with a later batch. The warning says what the report will.
            if compare(only=projects)["is_worse"] and (found := compare())["is_worse"]:
                ticks.warn(session, tick, since, found)
                return


@contextmanager
def _apart(schedule_id: int) -> Iterator[None]:
    """One schedule's fault must not hold up the others."""
    try:
        yield
    except Unreachable:
        raise
    except Exception:
        log.exception("could not attend to the schedule with id %s", schedule_id)
