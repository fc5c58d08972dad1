"""A file lock that a child process can inherit, and so keep when its parent is killed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rsi_cli import output


@contextmanager
def locked(path: Path, *, holder_is: str) -> Iterator[int]:
    """Yields the descriptor to pass on. The lock ends when every copy of it is closed."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            output.progress(f"Waiting for another command that is {holder_is}…")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
