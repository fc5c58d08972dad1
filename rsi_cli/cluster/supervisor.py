"""The background process that keeps the cluster's services alive until it is stopped or idle.

Its arguments are the start lock's descriptor, Postgres's `bin` folder and the Redis server. It prints a
line of JSON for the command that started it: `{}` once the cluster is up, or else the error.
"""

import json
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from rsi_cli.cluster import failures, handoffs, processes, sockets
from rsi_cli.cluster.address_file import AddressFile
from rsi_cli.cluster.api import Api
from rsi_cli.cluster.idleness import Idleness
from rsi_cli.cluster.logs import Log
from rsi_cli.cluster.postgres import Postgres
from rsi_cli.cluster.redis import Redis
from rsi_cli.cluster.service import Service
from rsi_cli.cluster.worker import Worker
from rsi_core.errors import RsiError

# A user waits for the first start, so it fails fast. A restart tries longer, since live runs depend on it.
_FIRST_ATTEMPTS, _LATER_ATTEMPTS = 3, 10
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)

logger = logging.getLogger(__name__)


def supervise(start_lock: int, postgres_bin: Path, redis_server: Path) -> None:
    processes.record("supervisor", psutil.Process())
    own_log = Log("supervisor")
    with ExitStack() as cleanup:
        socket_folder = cleanup.enter_context(sockets.private_folder())
        postgres, redis = Postgres(postgres_bin, socket_folder), Redis(redis_server, socket_folder)
        stores = {"RSI_DATABASE_URL": postgres.url, "RSI_REDIS_URL": redis.url}
        api = Api(stores)
        services = (postgres, redis, api, Worker(stores | {"RSI_DATABASE_URL": postgres.worker_url}, redis))
        for service in services:
            cleanup.callback(service.stop)

        while not _poll_all(services, _FIRST_ATTEMPTS):
            time.sleep(0.02)
        published = AddressFile(api.address)
        cleanup.callback(published.remove)
        cleanup.callback(_ignore_stop_signals)
        os.close(start_lock)
        _report({})

        idleness = Idleness(api.address, published)
        while not published.deleted():
            if _poll_all(services, _LATER_ATTEMPTS) and idleness.reached():
                logger.info("exiting because the cluster is idle")
                handoffs.forget(older_than=0)
                return
            own_log.trim()
            time.sleep(0.25)
        logger.info("exiting because the cluster's files were deleted")


def _poll_all(services: Sequence[Service], attempts: int) -> bool:
    """Poll each service once, starting none before those ahead of it are ready. Says whether all are."""
    all_ready = True
    for service in services:
        service.poll(may_start=all_ready, attempts=attempts)
        service.log.trim()
        all_ready &= service.ready
    return all_ready


def _report(result: dict[str, str]) -> None:
    with suppress(OSError):  # The command may have gone.
        os.write(1, f"{json.dumps(result)}\n".encode())


def _ignore_stop_signals() -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _exit_on_signal(number: int, _frame: object) -> None:
    _ignore_stop_signals()
    sys.exit(f"exiting on {signal.Signals(number).name}")


def main() -> None:
    # Detach from the command, so that killing the command's process tree does not kill the cluster.
    if os.fork():
        os._exit(0)
    os.setsid()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    for number in _STOP_SIGNALS:
        signal.signal(number, _exit_on_signal)
    start_lock, postgres_bin, redis_server = sys.argv[1:]
    try:
        with failures.explained():
            supervise(int(start_lock), Path(postgres_bin), Path(redis_server))
    except RsiError as error:
        logger.error("%s", error)
        _report({"code": error.code, "message": str(error)})


if __name__ == "__main__":
    main()
