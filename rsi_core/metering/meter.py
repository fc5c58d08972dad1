"""Reading a call's usage from the provider's stream, as it passes."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rsi_core.metering.allowance import Ask
from rsi_core.metering.prices import Prices
from rsi_core.transcript import Usage


class Meter:
    def __init__(self) -> None:
        # Whether the output limit ended the reply.
        self.cut = False
        self._line, self._received = bytearray(), 0
        self._usage: dict[str, Any] = {}
        self._ended = self._final = self._failed = False

    def feed(self, piece: bytes) -> None:
        self._received += len(piece)
        *whole, rest = piece.split(b"\n")
        for end in whole:
            line, self._line = self._line + end, bytearray()
            if line.startswith(b"data:"):
                with suppress(ValueError, TypeError, AttributeError):
                    self._read(json.loads(line[5:]))
        self._line += rest

    def _read(self, event: dict[str, Any]) -> None:
        choice: dict[str, Any] = next(iter(event.get("choices") or ()), {})
        whole = event.get("response") or event.get("message") or {}
        reason = (
            choice.get("finish_reason")
            or (event.get("type") == "message_delta" and event.get("delta", {}).get("stop_reason"))
            or (whole.get("incomplete_details") or {}).get("reason")
        )
        self.cut |= reason in ("length", "max_tokens", "max_output_tokens")
        self._ended |= bool(reason) or event.get("type") in ("response.completed", "response.failed")
        self._failed |= bool(event.get("error") or whole.get("error")) or event.get("type") == "error"
        if usage := event.get("usage") or choice.get("usage") or whole.get("usage"):
            self._usage |= {key: value for key, value in usage.items() if value is not None}
            self._final = self._ended

    def usage(self, prices: Prices, ask: Ask, limit: int) -> Usage:
        """What the provider reported. What it did not report is taken at its worst, and marked."""
        try:
            counted, long_writes = _counted(self._usage)
        except (ValueError, TypeError, AttributeError, OverflowError):
            counted, long_writes = Usage(), 0
        has_input = counted.input + counted.cache_read + counted.cache_write > 0
        if self._final and has_input:
            billed = self._usage.get("cost") if self._usage.get("is_byok") is False else None
            return replace(counted, usd=billed or prices.usd(counted, long_writes))
        # Thinking is not always streamed, so only a provider that says it failed has surely stopped.
        output = min(limit, self._received) if self._failed else limit
        if not has_input:
            return Usage(ask.input_tokens, output, usd=ask.usd(output), estimated=True)
        counted = replace(counted, output=output, estimated=True)
        return replace(counted, usd=prices.usd(counted, long_writes))


def _counted(usage: dict[str, Any]) -> tuple[Usage, int]:
    """The tokens by kind, and how many of the cache writes last an hour."""

    def count(source: dict[str, Any], *names: str) -> int:
        return max(0, *(int(source.get(name) or 0) for name in names))

    prompt = count(usage, "prompt_tokens", "input_tokens")
    # Some leave thinking out of the output, but not out of the total.
    output = max(count(usage, "completion_tokens", "output_tokens"), count(usage, "total_tokens") - prompt)
    if "prompt_tokens" not in usage and usage.keys() & {
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    }:
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        long_writes = count(usage.get("cache_creation", {}), "ephemeral_1h_input_tokens")
        return Usage(prompt, output, read, written), min(long_writes, written)
    # In OpenAI's dialects the prompt's count includes the cached tokens.
    details = usage | usage.get("prompt_tokens_details", {}) | usage.get("input_tokens_details", {})
    read = count(details, "cached_tokens", "prompt_cache_hit_tokens")
    written = count(details, "cache_write_tokens")
    return Usage(max(0, prompt - read - written), output, read, written), 0
