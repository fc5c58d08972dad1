"""The Celery worker around the slots."""

import json
import logging
import os
import signal
import threading
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from rsi_api.dispatch import WAKE_TASK, Dispatcher, celery_app
from rsi_api.ledger import schema
from rsi_api.ledger.database import Database
from rsi_worker import sandbox
from rsi_worker.config import WorkerConfig
from rsi_worker.runtime import privileges
from rsi_worker.runtime.presence import Presence
from rsi_worker.runtime.slots import Slots, lanes

POLL_SECONDS = 1
# Threads beyond the slots, which keep taking wake-ups off Redis while every slot is busy.
_SPARE_THREADS = 2
log = logging.getLogger(__name__)


def serve(config: WorkerConfig, queues: Sequence[str], size: int, as_json: bool) -> NoReturn:
    """Work until SIGTERM, which lets the steps in hand finish, or SIGQUIT or SIGINT, which put them back."""
    if set(queues) != {"adopt"}:
        sandbox.require(config)
    app: Any = celery_app(config.redis_url)
    database = Database(config.database_url, Dispatcher(app).wake)
    with database.transaction() as session:
        schema.require_current(session)
    privileges.drop(database, config.database_url)

    layout = lanes(queues, size)
    slots = Slots(config, database, layout)

    def wake(queue: object = None) -> None:
        slots.wake(str(queue))

    app.task(name=WAKE_TASK)(wake)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=sum(lane.size for lane in layout) + _SPARE_THREADS,
        queues=list(queues),
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    signal.signal(signal.SIGTERM, lambda *_: slots.drain())
    for number in (signal.SIGQUIT, signal.SIGINT):
        signal.signal(number, lambda *_: slots.quit())
    # Celery's consumer blocks while Redis is away, so polling and signals stay on this thread.
    consumer = threading.Thread(target=worker.start, name="consumer", daemon=True)
    consumer.start()
    log.info("working on %s with %s slots", ", ".join(queues), size)

    presence = Presence(database, slots, config.worker_dir / "alive")
    if as_json:
        print(json.dumps({"worker": slots.profile.name, "queues": queues, "slots": size}), flush=True)

    polled = 0.0
    while not slots.finished:
        if not consumer.is_alive() and not slots.leaving:
            log.error(
                "wake-ups have failed, so this worker finishes its steps and exits, to be started again"
            )
            slots.drain()
        if time.monotonic() - polled > POLL_SECONDS:
            polled = time.monotonic()
            slots.poll()
        time.sleep(0.1)
    presence.leave()
    # Every step is recorded, and Celery's own shutdown would wait for a Redis that may be gone.
    os._exit(0 if consumer.is_alive() and not presence.outdated else 1)
