"""The worker's heartbeat in the ledger."""

import logging
import threading
from pathlib import Path

from rsi_api.ledger import schema
from rsi_api.ledger.control import workers
from rsi_api.ledger.database import Database
from rsi_core.errors import RsiError, SettingsError
from rsi_worker.runtime.slots import Slots

_SECONDS = 2
log = logging.getLogger(__name__)


class Presence:
    def __init__(self, database: Database, slots: Slots, alive_file: Path) -> None:
        """`alive_file` is touched after each report, for health checks, since a worker has no port."""
        self._database, self._slots, self._alive_file = database, slots, alive_file
        # Whether the database was migrated to a schema that this release does not know.
        self.outdated = False
        self._left = threading.Event()
        self._report()
        self._thread = threading.Thread(target=self._keep_reporting, name="presence", daemon=True)
        self._thread.start()

    def leave(self) -> None:
        """Remove the worker from the ledger. The wait is short, since the database may be away."""
        self._left.set()
        self._thread.join(_SECONDS)

    def _keep_reporting(self) -> None:
        while not self._left.wait(_SECONDS):
            self._report()
        self._report()

    def _report(self) -> None:
        try:
            with self._database.transaction() as session:
                schema.require_current(session)
                if self._left.is_set():
                    workers.leave(session, self._slots.profile)
                else:
                    workers.report(session, self._slots.profile, self._slots.leaving)
            self._alive_file.touch()
        except SettingsError as error:
            log.error("%s", error)
            self.outdated = True
            self._slots.quit()
        except Exception as error:
            log.warning("could not report: %s", error, exc_info=not isinstance(error, RsiError | OSError))
