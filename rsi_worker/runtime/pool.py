"""Celery's worker. It runs each claimed step as a named task, and takes no orders from Redis."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace
from typing import Any

from celery.concurrency.thread import TaskPool
from celery.worker.consumer import Consumer
from celery.worker.control import Panel
from celery.worker.request import Request
from kombu import Message

from rsi_api.dispatch import Dispatcher
from rsi_api.service import logging_about
from rsi_core.errors import explain
from rsi_worker.steps import BY_KIND

# The remote commands that change nothing. Events are always on, so `enable_events` is one of them.
_READ_ONLY = {
    "active", "active_queues", "clock", "conf", "enable_events", "heartbeat", "ping", "query_task",
    "registered", "report", "reserved", "revoked", "scheduled", "stats",
}  # fmt: skip
_REFUSAL = "rsi workers can only be inspected. Use `rsi stop`, `rsi admin worker drain` or SIGTERM."
log = logging.getLogger(__name__)


class StepFailed(Exception):
    """Holds only an error's code, since a message may quote a task or an agent, and events go to Redis."""


class Pool:
    def __init__(self, dispatcher: Dispatcher, name: str, size: int, wake: Mapping[str, Callable[[], None]]):
        """`wake` has the queues to listen on, each with what to call when a message arrives there."""
        self._dispatcher, self._name = dispatcher, f"rsi@{name}"
        # Celery's own sender would hold up a step while Redis is frozen, and buffer without limit while it is away.
        self._events = SimpleNamespace(enabled=True, send=partial(dispatcher.event, self._name))
        app = dispatcher.app
        # The pool's threads look for their tasks in the default app.
        app.set_default()
        for kind in (*BY_KIND, "unknown"):
            app.task(name=f"rsi.{kind}", bind=True, throws=(StepFailed,))(_run_step)
        Panel.data.update({command: partial(_refuse, command) for command in Panel.data.keys() - _READ_ONLY})
        self._worker = app.WorkController(
            hostname=self._name,
            pool_cls=_Threads,
            consumer_cls=partial(_WakeUps, wake),
            concurrency=size,
            queues=list(wake),
            task_events=True,
            without_mingle=True,
            without_gossip=True,
        )
        # The consumer blocks while Redis is away, so nothing else may run on its thread.
        self.consumer = threading.Thread(target=self._worker.start, name="consumer", daemon=True)
        self.consumer.start()

    def run(self, kind: str, ids: dict[str, object], attempt: Callable[[], str | None]) -> Future[None]:
        """Start a task without Redis. Operators see `ids`, and `attempt` returns an error's code if it fails."""
        name = f"rsi.{kind}" if kind in BY_KIND else "rsi.unknown"
        task_id = f"attempt-{ids['attempt']}"
        headers: dict[str, Any] = {"task": name, "id": task_id, "kwargsrepr": repr(ids), "attempt": attempt}
        request: Any = Request(
            Message(headers=headers),
            body=((), ids, {}),
            decoded=True,
            app=self._dispatcher.app,
            hostname=self._name,
            eventer=self._events,
        )
        request.send_event("task-received", name=name, args="()", kwargs=repr(ids))
        task: Future[None] = request.execute_using_pool(self._worker.pool).f
        return task

    def leave(self) -> None:
        self._events.send("worker-offline")
        self._dispatcher.flush(seconds=1)


def _run_step(task: Any, **ids: object) -> None:
    with logging_about(**ids):
        try:
            failure = task.request.attempt()
        except Exception as error:
            log.exception("could not record how the attempt ended")
            failure = explain(error).code
    if failure:
        raise StepFailed(failure)


def _refuse(command: str, /, *_state: object, **_arguments: object) -> dict[str, str]:
    log.warning("refused the remote command %s", command)
    return {"error": _REFUSAL}


class _Threads(TaskPool):
    def on_stop(self) -> None:
        """Celery stops its pool when the consumer fails, but the steps that were claimed must still run."""


class _WakeUps(Consumer):
    """Takes every message for a wake-up, whatever task it names, so no message can run anything."""

    connection_errors: tuple[type[Exception], ...]

    def __init__(self, wake: Mapping[str, Callable[[], None]], *args: Any, **options: Any) -> None:
        self._wake = wake
        super().__init__(*args, **options)
        # A message that cannot be parsed raises one of these. Celery then reconnects, and the message is gone.
        self.connection_errors += (ValueError, TypeError, LookupError, AttributeError)

    def on_close(self) -> None:
        """On reconnecting, Celery would give the running tasks its own sender of events, which can block."""

    def create_task_handler(self, promise: object = None) -> Callable[[Message], None]:
        def on_message(message: Message) -> None:
            message.ack()
            if wake := self._wake.get(str(message.delivery_info.get("routing_key"))):
                wake()

        return on_message
