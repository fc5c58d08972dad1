"""Where a worker's CPU time goes. `install` runs in the worker, and `read` asks it from outside."""

import json
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg
from celery import Celery
from sqlalchemy.orm import SessionTransaction

from rsi_api.ledger.runs import attempts, claims, lifecycle
from tests.support.shared import Service
from tests.support.users import eventually

_FILE = "parts.json"
_TIMED = {
    "claiming": (claims, "claim"),
    "recording": (attempts, "finish"),
    "planning": (lifecycle, "plan"),
    "committing": (SessionTransaction, "commit"),
    "waking": (Celery, "send_task"),
}
_COUNTED = {"statements": (psycopg.Cursor, "execute"), "commits": (psycopg.Connection, "commit")}
_totals: dict[str, float] = defaultdict(float)
_thread = threading.local()


def install() -> None:
    for wrap, table in ((_timed, _TIMED), (_counted, _COUNTED)):
        for name, (owner, attribute) in table.items():
            setattr(owner, attribute, wrap(name, getattr(owner, attribute)))
    signal.signal(signal.SIGUSR1, lambda *_: Path(_FILE).write_text(f"{json.dumps(_totals)}\n"))


def _timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Time in a part that lies within another counts only for the inner one."""

    def timed(*args: Any, **kwargs: Any) -> Any:
        started, inner = time.thread_time(), getattr(_thread, "counted", 0)
        try:
            return function(*args, **kwargs)
        finally:
            whole = time.thread_time() - started
            _totals[name] += 1000 * (whole - (getattr(_thread, "counted", 0) - inner))
            _thread.counted = inner + whole

    return timed


def _counted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def counted(*args: Any, **kwargs: Any) -> Any:
        _totals[name] += 1
        return function(*args, **kwargs)

    return counted


def read(worker: Service) -> dict[str, float]:
    """Milliseconds in each part, and the counts, since the worker began."""
    (file := worker.log.with_name(_FILE)).write_text("")
    worker.send(signal.SIGUSR1)
    eventually(lambda: file.read_text().endswith("\n"))
    return dict(json.loads(file.read_text()))
