"""Reading a call's usage from the provider's stream, as it passes."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rsi_core.metering.allowance import Ask
from rsi_core.metering.calls import MAX_TOKENS
from rsi_core.metering.prices import Prices
from rsi_core.transcript import Usage

_CUT = ("length", "max_tokens", "max_output_tokens")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# An OpenAI project can make a faster tier its default, which a request does not show.
_TIER_FACTORS = {"priority": 2, "fast": 2}
_ABSURD_USD = 1_000_000


class Meter:
    def __init__(self) -> None:
        # Whether the output limit ended the reply, and whether the provider has said that it failed.
        self.cut = self.failed = False
        self._line, self._received, self._factor = bytearray(), 0, 1
        self._usage: dict[str, Any] = {}
        self._ended = self._final = False

    def feed(self, piece: bytes) -> bytes:
        """Returns the lines that `piece` completes, which have now been read."""
        self._received += len(piece)
        whole, newline, rest = piece.rpartition(b"\n")
        if not newline:
            self._line += rest
            return b""
        lines, self._line = bytes(self._line + whole + newline), bytearray(rest)
        return self._read_lines(lines)

    def finish(self) -> bytes:
        """Returns what followed the last newline, which has now been read."""
        line, self._line = bytes(self._line), bytearray()
        return self._read_lines(line)

    def _read_lines(self, lines: bytes) -> bytes:
        for line in lines.split(b"\n"):
            # Some providers answer 200 with a bare error in place of a stream.
            data = line.removeprefix(b"data:").strip()
            if data == b"[DONE]":
                # Not every provider of chat completions gives a reason for finishing.
                self._final |= "completion_tokens" in self._usage and not self.failed
            elif data.startswith(b"{"):
                with suppress(ValueError, TypeError, AttributeError, RecursionError):
                    self._read(json.loads(data))
        return lines

    def _read(self, event: dict[str, Any]) -> None:
        kind, choice = event.get("type"), _object(next(iter(event.get("choices") or ()), None))
        whole = _object(event.get("response") or event.get("message"))
        reason = (
            choice.get("finish_reason")
            or (kind == "message_delta" and _object(event.get("delta")).get("stop_reason"))
            or _object(whole.get("incomplete_details")).get("reason")
        )
        self.cut |= reason in _CUT
        self.failed |= any(part.get("error") for part in (event, whole, choice)) or kind == "error"
        self._ended |= bool(reason) or kind in _LAST_EVENTS
        if tier := whole.get("service_tier") or event.get("service_tier"):
            self._factor = _TIER_FACTORS.get(tier, 1)
        if usage := event.get("usage") or choice.get("usage") or whole.get("usage"):
            stated = {key: value for key, value in usage.items() if value is not None}
            self._usage |= stated
            self._final |= self._ended and bool(stated.keys() & {"completion_tokens", "output_tokens"})

    def usage(self, prices: Prices, ask: Ask, limit: int) -> Usage:
        """What the provider reported. What it did not report is taken at its worst, and marked."""
        try:
            counted, long_writes = _counted(self._usage)
        except (ValueError, TypeError, AttributeError, OverflowError):
            counted, long_writes = Usage(), 0
        has_input = counted.input + counted.cache_read + counted.cache_write > 0
        if self._final and has_input:
            listed = self._factor * prices.usd(counted, long_writes)
            return replace(counted, usd=_billed(self._usage) or listed)
        # Thinking is not always streamed, so only a provider that says it failed has surely stopped.
        output = min(limit, self._received) if self.failed else limit
        if not has_input:
            return Usage(ask.input_tokens, output, usd=ask.usd(output), estimated=True)
        counted = replace(counted, output=output, estimated=True)
        return replace(counted, usd=prices.usd(counted, long_writes))


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _billed(usage: dict[str, Any]) -> float | None:
    """What OpenRouter says that a call cost. With the user's own key, the model's provider bills the rest."""
    parts = [usage.get("cost")]
    if usage.get("is_byok") is not False:
        parts.append(_object(usage.get("cost_details")).get("upstream_inference_cost"))
    amounts = [part for part in parts if isinstance(part, int | float) and 0 <= part < _ABSURD_USD]
    return math.fsum(amounts) if "is_byok" in usage and len(amounts) == len(parts) else None


def _counted(usage: dict[str, Any]) -> tuple[Usage, int]:
    """The tokens by kind, and how many of the cache writes last an hour."""

    def count(source: dict[str, Any], *names: str) -> int:
        return min(MAX_TOKENS, max(0, *(int(source.get(name) or 0) for name in names)))

    prompt, output = (
        count(usage, "prompt_tokens", "input_tokens"),
        count(usage, "completion_tokens", "output_tokens"),
    )
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    if (read or written) and not usage.keys() & {"prompt_tokens", "input_tokens_details"}:
        long_writes = count(usage.get("cache_creation", {}), "ephemeral_1h_input_tokens")
        return Usage(prompt, output, read, written), min(long_writes, written)
    # In OpenAI's dialects the prompt's count includes the cached tokens.
    details = usage | usage.get("prompt_tokens_details", {}) | usage.get("input_tokens_details", {})
    read = count(details, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    written = count(details, "cache_write_tokens", "cache_creation_input_tokens")
    # Some leave thinking out of the output, but not out of the total.
    output = max(output, count(usage, "total_tokens") - prompt)
    return Usage(max(0, prompt - read - written), output, read, written), 0
