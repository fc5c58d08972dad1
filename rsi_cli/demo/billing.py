"""Counting tokens, holding a reply to the request's limit, and pricing it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rsi_cli.demo.messages import Reply

BYTES_PER_TOKEN = 4
# Dollars per million tokens, under the names that pi's models.json uses.
Prices = Mapping[str, float]
PRICES: Prices = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}


@dataclass(frozen=True)
class Usage:
    # Without the cached tokens.
    input: int = 0
    cached: int = 0
    output: int = 0

    def usd(self, prices: Prices) -> float:
        billed = {"input": self.input, "cacheRead": self.cached, "output": self.output}
        return sum(tokens * prices.get(name, 0) for name, tokens in billed.items()) / 1_000_000


def meter(request_bytes: int, max_tokens: int | None, reply: Reply) -> tuple[Reply, Usage]:
    """The reply as it is sent, which is never longer than `max_tokens`, and what it uses."""
    if reply.status != 200 or (reply.stream_error and not (reply.text or reply.calls)):
        return reply, Usage()
    text = reply.text.encode()
    output = reply.output_tokens
    if output is None:
        output = _tokens(len(text) + sum(len(call.name + call.arguments) for call in reply.calls))
    if max_tokens is not None and output > max_tokens:
        kept = text[: min(max_tokens * BYTES_PER_TOKEN, len(text) * max_tokens // output)]
        reply, output = replace(reply, text=kept.decode(errors="ignore"), calls=(), cut=True), max_tokens
    prompt = _tokens(request_bytes)
    cached = min(reply.cached_tokens, prompt)
    return reply, Usage(input=prompt - cached, cached=cached, output=output)


def _tokens(size: int) -> int:
    return math.ceil(size / BYTES_PER_TOKEN)
