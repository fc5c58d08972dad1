"""Wake-ups and events through Redis. Neither starts a step, so losing or repeating one is harmless."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLCertVerificationError
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from rsi_core.errors import SettingsError

WAKE_TASK = "rsi.wake"
log = logging.getLogger(__name__)


def celery_app(redis_url: str) -> Celery:
    app = Celery("rsi", broker=_verifying(redis_url), set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            # With emulation on, a worker exits when Redis dies.
            "ack_emulation": False,
            "socket_timeout": 5,
            "socket_connect_timeout": 5,
            "socket_keepalive": not redis_url.startswith("redis+socket"),
        },
        worker_enable_prefetch_count_reduction=False,
    )
    if redis_url.startswith("rediss:"):
        _refuse_bad_certificate(app)
    return app


def _verifying(url: str) -> str:
    """Left to itself, Celery accepts any certificate."""
    address = urlsplit(url)
    if address.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true", **dict(parse_qsl(address.query))}
    return address._replace(query=urlencode(options)).geturl()


def _refuse_bad_certificate(app: Celery) -> None:
    """Every connection checks the certificate. This one makes the cause plain at start, if Redis is there."""
    try:
        with app.connection_for_write() as connection:
            connection.connect()
    except (OperationalError, RedisError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, SSLCertVerificationError):
            cause = cause.__context__
        if isinstance(cause, SSLCertVerificationError):
            raise SettingsError(
                f"The certificate of Redis is refused: {cause.verify_message}. "
                "For a private authority, add ?ssl_ca_certs=FILE to RSI_REDIS_URL."
            ) from None


class Dispatcher:
    """Publishes from a thread of its own, so that a frozen Redis holds up no request and no step."""

    def __init__(self, app: Celery) -> None:
        self.app: Any = app
        self._pending: queue.Queue[Callable[[], object]] = queue.Queue(maxsize=1000)
        threading.Thread(target=self._publish, name="dispatch", daemon=True).start()

    def wake(self, queue_name: str) -> None:
        self._enqueue(lambda: self.app.send_task(WAKE_TASK, queue=queue_name))

    def event(self, hostname: str, event: str, **fields: object) -> None:
        fields["timestamp"] = time.time()

        def send() -> None:
            with self.app.events.default_dispatcher(hostname) as events:
                events.send(event, **fields)

        self._enqueue(send)

    def flush(self, seconds: float) -> None:
        sent = threading.Event()
        self._enqueue(sent.set)
        sent.wait(seconds)

    def _enqueue(self, send: Callable[[], object]) -> None:
        with suppress(queue.Full):
            self._pending.put_nowait(send)

    def _publish(self) -> None:
        while True:
            try:
                self._pending.get()()
            except Exception as error:
                log.warning("could not publish to Redis; workers find their steps by polling: %s", error)
