"""Replacing a file in one step, so that a reader finds all of its old content or all of its new."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

# Ends the name of a file that is still being written. No harness and no export includes such a file.
STAGED_SUFFIX = ".rsi-new"


@contextmanager
def replacing(target: Path, *, private: bool = False, durable: bool = False) -> Iterator[BinaryIO]:
    """Yields a new file, which replaces `target` unless the block raises.

    It keeps the old file's permissions, or if `private` only its owner may read it. A `durable` file is on the
    disk before it replaces the old one, so that a power cut cannot leave it empty.
    """
    staged = target.with_name(f".{os.urandom(8).hex()}{STAGED_SUFFIX}")
    try:
        with open(staged, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if not private:
                with suppress(FileNotFoundError):
                    staged.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


def write(target: Path, data: str | bytes, *, private: bool = False, durable: bool = False) -> None:
    with replacing(target, private=private, durable=durable) as file:
        file.write(data.encode() if isinstance(data, str) else data)
