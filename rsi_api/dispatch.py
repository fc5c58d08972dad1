"""Wake-ups through Redis. A message says only that a queue has work, so losing or repeating one is harmless."""

import logging
import queue
import threading
from contextlib import suppress
from ssl import SSLCertVerificationError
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
        # Late acknowledgement would start a second copy after a dropped connection. Leases do that job.
        task_acks_late=False,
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
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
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
        self._app = app
        self._pending: queue.Queue[str] = queue.Queue(maxsize=1000)
        threading.Thread(target=self._publish, name="dispatch", daemon=True).start()

    def wake(self, queue_name: str) -> None:
        with suppress(queue.Full):
            self._pending.put_nowait(queue_name)

    def _publish(self) -> None:
        while True:
            name = self._pending.get()
            try:
                self._app.send_task(WAKE_TASK, args=[name], queue=name)
            except Exception as error:
                log.warning(
                    "could not wake the %s queue; workers will find the step by polling: %s", name, error
                )
