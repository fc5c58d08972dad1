"""What the API's and the worker's processes share at their start."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rsi_core.errors import RsiError


@contextmanager
def service() -> Iterator[None]:
    """Set up logging, and end with a message and its exit code if the process cannot start."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for chatty in ("celery.worker.strategy", "celery.app.trace", "alembic.runtime"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    try:
        yield
    except RsiError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
