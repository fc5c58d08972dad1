"""Reading a provider's reply as it arrives: what it used, and whether it is whole."""

import codecs
import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rsi_core.metering.calls import MAX_TOKENS
from rsi_core.metering.output import Output, as_object, first_choice
from rsi_core.metering.prices import Prices
from rsi_core.trajectory import Usage

_CUT = ("length", "max_tokens", "max_output_tokens")
_STREAM_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")
_FAILED = ("error", "network_error")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "message_stop")
# An OpenAI project can make a faster tier its default, which a request does not show.
_TIER_FACTORS = {"priority": 2, "fast": 2}
_MAX_CREDIBLE_USD = 1_000_000
# A provider that never reports usage has all its calls estimated, so those estimates lean high.
_UNREPORTED_TOKENS = 512
_MALFORMED = (ValueError, TypeError, AttributeError, RecursionError)


class Meter:
    def __init__(self) -> None:
        self.body, self.output = bytearray(), Output()
        # Whether the body is a stream of events, and whether the output limit ended the reply.
        self.streamed = self.cut = False
        # Whether an agent could use the reply, and whether its very last event has arrived.
        self.whole = self.closed = False
        # The error that the provider has reported inside the reply.
        self.error: dict[str, Any] | None = None
        self._read_to, self._seconds, self._factor = 0, 0.0, 1
        self._usage: dict[str, Any] = {}
        self._ended = self._final = self._chat = self._has_text = False

    def feed(self, piece: bytes, seconds: float) -> None:
        """Read the lines that `piece` completes. `seconds` is the time since the call was sent."""
        self.body += piece
        self._seconds = seconds
        if b"\n" in piece:
            start, self._read_to = self._read_to, self.body.rfind(b"\n") + 1
            for line in self.body[start : self._read_to].split(b"\n"):
                self._read_line(line)

    def finish(self, seconds: float) -> None:
        """Read what followed the last newline, and drop it if it is only part of an event."""
        self._seconds = seconds
        if not self._read_line(self.body[self._read_to :]) and self.streamed:
            del self.body[self._read_to :]
        if not self.streamed:
            # Some providers answer with one JSON document, an error or a reply, in place of a stream.
            self._ended = True
            with suppress(*_MALFORMED):
                self._read(json.loads(self.body))

    @property
    def reported(self) -> bool:
        """Whether the provider has counted any tokens or dollars. Some open a stream with a usage of zeros."""
        counted, _ = self._tokens()
        return counted != Usage() or bool(_billed(self._usage))

    def _tokens(self) -> tuple[Usage, int]:
        try:
            return _counted(self._usage)
        except (ValueError, TypeError, AttributeError, OverflowError):
            return Usage(), 0

    def _read_line(self, line: bytearray) -> bool:
        """Says whether the line held an event."""
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip() and not self._has_text:
            # Only the first line shows whether this is a stream: an HTML error page could hold `data:` further down.
            self._has_text, self.streamed = True, line.startswith(_STREAM_FIELDS)
        if not self.streamed:
            return False
        data = line.removeprefix(b"data:").strip()
        if data == b"[DONE]":
            # Not every provider of chat completions gives a reason for finishing.
            self._final |= "completion_tokens" in self._usage and self.error is None
            self.whole |= self._chat
            self.closed = True
            return True
        with suppress(*_MALFORMED):
            if data.startswith(b"{"):
                self._read(json.loads(data))
                return True
        return False

    def _read(self, event: dict[str, Any]) -> None:
        kind, choice = event.get("type"), first_choice(event)
        reply = as_object(event.get("response") or event.get("message"))
        reason = (
            choice.get("finish_reason")
            or (kind == "message_delta" and as_object(event.get("delta")).get("stop_reason"))
            or as_object(reply.get("incomplete_details")).get("reason")
        )
        self.cut |= reason in _CUT
        self._chat |= "choices" in event
        self._ended |= bool(reason) or kind in _LAST_EVENTS
        self.whole |= bool(choice.get("finish_reason")) or kind in _LAST_EVENTS
        self.error = self.error or _error(event, reply, choice)
        self.closed |= kind in _LAST_EVENTS or self.error is not None
        if tier := reply.get("service_tier") or event.get("service_tier"):
            self._factor = _TIER_FACTORS.get(tier, 1)
        if usage := event.get("usage") or choice.get("usage") or reply.get("usage"):
            stated = {key: value for key, value in usage.items() if value is not None}
            self._usage |= stated
            self._final |= self._ended and bool(stated.keys() & {"completion_tokens", "output_tokens"})
        self.output.read(event, self._seconds)

    def usage(self, prices: Prices, likely_input: Usage, limit: int) -> Usage:
        """What the provider reported. Anything that it did not report is estimated, and marked as such."""
        counted, long_writes = self._tokens()
        has_input = counted.input + counted.cache_read + counted.cache_write > 0
        billed = _billed(self._usage)
        if self._final and (has_input or billed is not None):
            listed = self._factor * prices.usd(counted, long_writes)
            return replace(counted, usd=listed if billed is None else billed)
        output = self.output.tokens(self._seconds) if self.body else 0
        if self.whole and self.closed and self.error is None:
            output += _UNREPORTED_TOKENS
        output = min(limit, max(output, counted.output))
        likely = replace(counted if has_input else likely_input, output=output, estimated=True)
        return replace(likely, usd=self._factor * prices.usd(likely, long_writes))


def _error(event: dict[str, Any], reply: dict[str, Any], choice: dict[str, Any]) -> dict[str, Any] | None:
    if error := event.get("error") or reply.get("error") or choice.get("error"):
        return error if isinstance(error, dict) else {"message": error}
    if "error" in (event.get("type"), event.get("object")):
        return event
    if event.get("type") == "response.failed" or choice.get("finish_reason") in _FAILED:
        return {"code": "server_error", "message": "The reply failed, and no reason was given."}
    return None


def _billed(usage: dict[str, Any]) -> float | None:
    """What OpenRouter says that a call cost. With the user's own key, the model's provider bills the rest."""
    parts = [usage.get("cost")]
    if usage.get("is_byok") is not False:
        parts.append(as_object(usage.get("cost_details")).get("upstream_inference_cost"))
    amounts = [part for part in parts if isinstance(part, int | float) and 0 <= part < _MAX_CREDIBLE_USD]
    return math.fsum(amounts) if "is_byok" in usage and len(amounts) == len(parts) else None


def _counted(usage: dict[str, Any]) -> tuple[Usage, int]:
    """The tokens by kind, and how many of the cache writes last an hour."""

    def count(source: dict[str, Any], *names: str) -> int:
        return min(MAX_TOKENS, max(0, *(int(source.get(name) or 0) for name in names)))

    prompt = count(usage, "prompt_tokens", "input_tokens")
    output = count(usage, "completion_tokens", "output_tokens")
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
