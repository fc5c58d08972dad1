"""Classifying what went wrong with a call, whatever the dialect, and whether the provider may bill for it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from rsi_core.text import one_line
from rsi_worker.gateway import refusals
from rsi_worker.gateway.exchange import Exchange
from rsi_worker.gateway.upstream import retry_after


class Kind(Enum):
    EXHAUSTED = auto()
    RATE_LIMITED = auto()
    OVERLOADED = auto()
    SERVER_ERROR = auto()
    UNREACHABLE = auto()
    DROPPED = auto()
    TIMED_OUT = auto()
    NOT_A_STREAM = auto()


@dataclass(frozen=True)
class Fault:
    """A provider's failure. The gateway handles it, and the agent never sees it."""

    kind: Kind
    # Follows the provider's name in a note. It is the same for every fault of its sort.
    cause: str
    # The provider's own words, and the pause in seconds that it asks for.
    said: str = ""
    pause: float | None = None


# The HTTP status that an error inside a stream stands for. The first match counts.
_STATUS_BY_WORDS = (
    (429, re.compile(r"(?i)rate.?limit|too.many.requests|slow_down|resource.?exhausted")),
    (
        529,
        re.compile(r"(?i)overloaded|server.busy|at capacity|high demand|(service|temporarily).unavailable"),
    ),
    (400, re.compile(r"(?i)invalid_|authentication|permission|billing_|not_found|content.(filter|policy)")),
    (500, re.compile(r"(?i)(server|internal|api).?error|upstream|time.?out|timed out|connection")),
)
# The agent must see these, whatever their status, because it answers them by compacting its context.
_OVERFLOW = re.compile(r"(?i)context.(length|window|size)|prompt (is )?too long")
# A proxy, or Cloudflare, has stopped waiting for the provider behind it, which may finish the call.
_GAVE_UP_WAITING = (504, 524)
_TRY_AGAIN = re.compile(r"(?i)try again in (\d+(?:\.\d+)?) ?(ms|s)")
_HTML = re.compile(r"(?i)<(!doctype html|html|head|body)\b")
_TITLE = re.compile(r"(?is)<title>([^<]*)")


def diagnose(exchange: Exchange) -> Fault | None:
    """None if the answer is for the agent: a whole reply, or an error that repeating the call cannot mend."""
    meter = exchange.meter
    if exchange.status not in (200, None):
        return _refusal(exchange, exchange.status, exchange.text, f"HTTP {exchange.status}")
    if meter.error is not None:
        said = json.dumps(meter.error, ensure_ascii=False)
        status = _status(meter.error) or (500 if meter.output.generating else 400)
        name = one_line(str(meter.error.get("code") or meter.error.get("type") or "an error"), 40)
        return _refusal(exchange, status, said, f"{name} inside a stream")
    if meter.whole and meter.streamed:
        return None
    if _is_page(exchange):
        return _page(exchange)
    return _broken(exchange)


def is_free(exchange: Exchange) -> bool:
    """Whether the call never reached a model, so that nothing can have been billed."""
    meter = exchange.meter
    if exchange.failure == "unreachable" or exchange.status not in (200, None):
        return exchange.status not in _GAVE_UP_WAITING
    if meter.output.generating or meter.reported or (meter.whole and meter.error is None):
        return False
    return _is_page(exchange) if meter.error is None else _status(meter.error) is not None


def _status(error: dict[str, Any]) -> int | None:
    for name in ("code", "status"):
        with suppress(ValueError):
            if 400 <= (stated := int(str(error.get(name)))) < 600:
                return stated
    said = json.dumps(error, ensure_ascii=False)
    if refusals.is_exhaustion(said):
        return 429
    fallback = 400 if _OVERFLOW.search(said) else None
    return next((status for status, words in _STATUS_BY_WORDS if words.search(said)), fallback)


def _refusal(exchange: Exchange, status: int, said: str, sign: str) -> Fault | None:
    pause, quoted = retry_after(exchange.headers), f"{status} {said}"
    if status in (402, 429) and pause is None and refusals.is_exhaustion(quoted):
        return Fault(Kind.EXHAUSTED, "has no allowance left", quoted)
    if pause is None and (asked := _TRY_AGAIN.search(said)):
        pause = float(asked[1]) / (1000 if asked[2] == "ms" else 1)
    if status == 429:
        return Fault(Kind.RATE_LIMITED, "limits the rate of calls", quoted, pause)
    if status in (503, 529):
        return Fault(Kind.OVERLOADED, f"was overloaded or unavailable ({sign})", quoted, pause)
    if (status == 408 or (status >= 500 and status != 501)) and not _OVERFLOW.search(said):
        return Fault(Kind.SERVER_ERROR, f"reported an error of its own ({sign})", quoted, pause)
    return None


def _is_page(exchange: Exchange) -> bool:
    """Whether the body is something other than a stream, or than the first few bytes of one."""
    start = exchange.meter.body.strip()[:6]
    return not exchange.meter.streamed and not any(word.startswith(start) for word in (b"data:", b"event:"))


def _page(exchange: Exchange) -> Fault:
    text = exchange.text
    if _HTML.search(text):
        cause = "answered with an HTML page in place of a reply (check its baseUrl, and any proxy on the way)"
        return Fault(Kind.NOT_A_STREAM, cause, title[1] if (title := _TITLE.search(text)) else text)
    return Fault(Kind.NOT_A_STREAM, "answered with something other than the stream that was asked for", text)


def _broken(exchange: Exchange) -> Fault:
    if exchange.failure == "unreachable":
        return Fault(Kind.UNREACHABLE, "could not be reached", exchange.detail)
    if exchange.failure == "timed out" and exchange.meter.output.begun:
        return Fault(Kind.TIMED_OUT, "stalled in the middle of a reply, or took longer than stageTimeoutMs")
    if exchange.failure == "timed out":
        return Fault(Kind.TIMED_OUT, f"gave no answer within {exchange.timeout:g} s (stageTimeoutMs)")
    if exchange.status is None:
        return Fault(Kind.DROPPED, "closed the connection before any reply", exchange.detail)
    return Fault(Kind.DROPPED, "dropped a stream before its end", exchange.detail)
