"""Estimating a reply's output tokens from its events, for when the provider does not report them."""

import math
from dataclasses import dataclass
from typing import Any

from rsi_core.metering.calls import TYPICAL_BYTES_PER_TOKEN

# The pace of a healthy hosted model.
TOKENS_PER_SECOND = 50
# A longer silence is more likely a stalled connection than reasoning.
_LONGEST_THOUGHT_SECONDS = 60
_REASONING_BLOCKS = ("reasoning", "thinking", "redacted_thinking")


@dataclass
class _Text:
    size: int = 0
    events: int = 0

    def add(self, text: str) -> None:
        self.size += len(text.encode(errors="replace"))
        self.events += bool(text)

    @property
    def tokens(self) -> int:
        """An event holds at least one token, however short its text is."""
        return max(self.events, math.ceil(self.size / TYPICAL_BYTES_PER_TOKEN))


class Output:
    """Counts the text inside the events. Their envelopes are 30 to 80 times as large, and are not billed.

    Providers also bill reasoning that they summarise or hide, so the time that a model may have spent
    on it counts too. All times are seconds since the call was sent.
    """

    def __init__(self) -> None:
        self._answer, self._reasoning = _Text(), _Text()
        self._is_reasoning, self._last_event, self._reasoned = True, 0.0, 0.0
        # Whether the model has started to generate. Hidden reasoning is billed even before any text has `begun`.
        self.generating = False

    @property
    def begun(self) -> bool:
        return bool(self._answer.events or self._reasoning.events)

    def read(self, event: dict[str, Any], seconds: float) -> None:
        answer, reasoning = _texts(event)
        block = as_object(event.get("item") or event.get("content_block"))
        if answer or reasoning or block.get("type") in _REASONING_BLOCKS:
            self._reasoned, self._last_event = self._reasoning_seconds(seconds), seconds
            self._is_reasoning, self.generating = not answer, True
            self._answer.add(answer)
            self._reasoning.add(reasoning)

    def tokens(self, seconds: float) -> int:
        hidden = round(self._reasoning_seconds(seconds) * TOKENS_PER_SECOND)
        return self._answer.tokens + max(self._reasoning.tokens, hidden)

    def _reasoning_seconds(self, seconds: float) -> float:
        silence = min(seconds - self._last_event, _LONGEST_THOUGHT_SECONDS)
        return self._reasoned + (silence if self._is_reasoning else 0)


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def first_choice(event: dict[str, Any]) -> dict[str, Any]:
    return as_object(next(iter(event.get("choices") or ()), None))


def _texts(event: dict[str, Any]) -> tuple[str, str]:
    """What an event of any dialect adds to the answer, and what it adds to the reasoning."""
    delta = event.get("delta") or first_choice(event).get("delta")
    if isinstance(delta, str):
        return ("", delta) if "reasoning" in str(event.get("type")) else (delta, "")
    delta = as_object(delta)
    answer = [delta.get(name) for name in ("content", "refusal", "text", "partial_json")]
    for call in delta.get("tool_calls") or ():
        function = as_object(as_object(call).get("function"))
        answer += [function.get("name"), function.get("arguments")]
    # Some servers send the same reasoning under two names.
    reasoning = delta.get("thinking") or delta.get("reasoning_content") or delta.get("reasoning")
    return "".join(part for part in answer if isinstance(part, str)), str(reasoning or "")
