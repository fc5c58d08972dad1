"""What the API's and the worker's processes share: their logs, and how they end if they cannot start."""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

import click

from rsi_core.errors import RsiError, explain

json_option = click.option("--json", "as_json", is_flag=True)
_about: ContextVar[Mapping[str, object]] = ContextVar("about")


@contextmanager
def logging_about(**ids: object) -> Iterator[None]:
    """Add these to every line that is logged meanwhile."""
    earlier = _about.set(ids)
    try:
        yield
    finally:
        _about.reset(earlier)


class _Lines(logging.Formatter):
    """One JSON object a line, or with RSI_LOG_FORMAT=text a line for people."""

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, ids = super().format(record), _about.get({})
        if os.environ.get("RSI_LOG_FORMAT") == "text":
            return " ".join(
                [at, record.levelname, *(f"{key}={value}" for key, value in ids.items()), message]
            )
        return json.dumps(
            {"time": at, "level": record.levelname, "logger": record.name, **ids, "message": message}
        )


def _log_crash(crash: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("a thread has crashed", exc_info=crash.exc_value)


@contextmanager
def service(as_json: bool) -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    threading.excepthook = _log_crash
    for chatty in ("celery.worker.strategy", "celery.app.trace", "alembic.runtime"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    try:
        yield
    except (RsiError, OSError) as raised:
        error = explain(raised)
        problem = json.dumps({"error": {"code": error.code, "message": str(error)}})
        click.echo(problem if as_json else f"error: {error}", err=not as_json)
        sys.exit(error.exit_code)
