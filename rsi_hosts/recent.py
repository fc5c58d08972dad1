"""Remembering for a few minutes what a host's program has answered, since each question starts it."""

import time
from collections.abc import Hashable
from typing import Generic, TypeVar

# A key that a command prints can expire, and a version manager's script stays the same when its program changes.
SECONDS = 300
_T = TypeVar("_T")


class Recent(Generic[_T]):
    def __init__(self) -> None:
        self._period = 0.0
        self._answers: dict[Hashable, _T] = {}

    @property
    def answers(self) -> dict[Hashable, _T]:
        """It is replaced with an empty one every `SECONDS`."""
        if (period := time.monotonic() // SECONDS) != self._period:
            self._answers, self._period = {}, period
        return self._answers
