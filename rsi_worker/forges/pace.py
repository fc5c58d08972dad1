"""When a token may make its next request. Times are in seconds since 1970."""

import hashlib
import threading
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from rsi_worker.gateway.upstream import retry_after

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


@dataclass(frozen=True)
class Rules:
    """What a forge asks of a client before any answer says so."""

    one_at_a_time: bool = False
    seconds_between_writes: float = 0
    writes_an_hour: int | None = None


class Pace:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._not_before = rules, 0.0
        self._writes: deque[float] = deque(maxlen=rules.writes_an_hour or 1)
        # Refusals in a row, of writes and of reads. A forge can refuse one kind and take the other.
        self._refusals: Counter[bool] = Counter()
        # This is held for the length of a request.
        self.turn: AbstractContextManager[object] = threading.Lock() if rules.one_at_a_time else nullcontext()

    def earliest(self, *, write: bool) -> float:
        times = [self._not_before]
        if write and self._writes:
            times.append(self._writes[-1] + self._rules.seconds_between_writes)
            if len(self._writes) == self._rules.writes_an_hour:
                times.append(self._writes[0] + _HOUR)
        return max(times)

    def wrote(self, now: float) -> None:
        self._writes.append(now)

    def heard(self, headers: Mapping[str, str], now: float, *, write: bool, refused: bool) -> None:
        """Take note of an answer. `refused` says that it was for a rate limit. Header names are in lower case."""
        self._refusals[write] = self._refusals[write] + 1 if refused else 0
        stated = [_until_reset(headers, now), retry_after(headers) if refused else None]
        if waits := [wait for wait in stated if wait is not None and wait > 0]:
            wait = min(max(waits), _DAY)
        elif refused:
            wait = min(_MINUTE * 2 ** (self._refusals[write] - 1), _HOUR)
        else:
            return
        self._not_before = max(self._not_before, now + wait)


_PACES: dict[tuple[str, bytes], Pace] = {}


def of(api: str, token: str, rules: Rules) -> Pace:
    """All steps of this process share the pace of a token."""
    return _PACES.setdefault((api, hashlib.sha256(token.encode()).digest()), Pace(rules))


def is_used_up(headers: Mapping[str, str]) -> bool:
    return _stated(headers, "remaining") == "0"


def _until_reset(headers: Mapping[str, str], now: float) -> float | None:
    """Counted on the forge's clock, which may differ from the worker's."""
    if not is_used_up(headers) or not (reset := _stated(headers, "reset")).isdecimal():
        return None
    with suppress(KeyError, ValueError):
        now = parsedate_to_datetime(headers["date"]).timestamp()
    # Both times are in whole seconds.
    return float(reset) - now + 1


def _stated(headers: Mapping[str, str], what: str) -> str:
    """GitHub's header, or GitLab's."""
    return headers.get(f"x-ratelimit-{what}") or headers.get(f"ratelimit-{what}", "")
