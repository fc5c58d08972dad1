"""A worker from its start to its exit."""

import json
import logging
import os
import signal
import time
from collections.abc import Sequence
from typing import NoReturn

from rsi_api.dispatch import Dispatcher, celery_app
from rsi_api.ledger import schema
from rsi_api.ledger.database import Database
from rsi_worker import sandbox
from rsi_worker.config import WorkerConfig
from rsi_worker.runtime import privileges
from rsi_worker.runtime.presence import Presence
from rsi_worker.runtime.slots import Slots

log = logging.getLogger(__name__)


def serve(config: WorkerConfig, queues: Sequence[str], size: int, as_json: bool) -> NoReturn:
    """Work until SIGTERM, which lets the running steps finish, or SIGQUIT or SIGINT, which put them back."""
    if set(queues) != {"adopt"}:
        sandbox.require(config)
    dispatcher = Dispatcher(celery_app(config.redis_url))
    database = Database(config.database_url, dispatcher.wake)
    with database.transaction() as session:
        schema.require_current(session)
    privileges.drop(database, config.database_url)

    slots = Slots(config, database, dispatcher, queues, size)
    signal.signal(signal.SIGTERM, lambda *_: slots.drain())
    for number in (signal.SIGQUIT, signal.SIGINT):
        signal.signal(number, lambda *_: slots.quit())
    log.info("working on %s with %s slots", ", ".join(queues), size)
    presence = Presence(database, slots, config.worker_dir / "alive")
    if as_json:
        print(json.dumps({"worker": slots.profile.name, "queues": queues, "slots": size}), flush=True)

    for claimer in slots.claimers:
        claimer.start()
    while any(claimer.is_alive() for claimer in slots.claimers):
        if not slots.pool.consumer.is_alive() and not slots.leaving:
            log.error("Celery's consumer has failed, so this worker finishes its steps and exits")
            slots.drain()
        time.sleep(0.1)
    presence.leave()
    slots.pool.leave()
    # Every step is recorded, and Celery's own shutdown would wait for a Redis that may be gone.
    os._exit(0 if slots.pool.consumer.is_alive() and not presence.outdated else 1)
