"""A request to a model, read far enough to bound its cost."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rsi_core.errors import Invalid
from rsi_core.metering.allowance import CallBounds
from rsi_core.metering.prices import Prices
from rsi_core.trajectory import Usage

CHAT, RESPONSES, ANTHROPIC = "openai-completions", "openai-responses", "anthropic-messages"
# What a client adds to a provider's address, by dialect.
PATHS = {CHAT: "/chat/completions", RESPONSES: "/responses", ANTHROPIC: "/v1/messages"}
_LIMIT_FIELDS = {
    CHAT: ("max_completion_tokens", "max_tokens"),
    RESPONSES: ("max_output_tokens",),
    ANTHROPIC: ("max_tokens",),
}
# These choose another model, address or price, or bring in input that the request does not hold.
_UNBOUNDED = {
    *("models", "fallbacks", "api_base", "base_url", "speed", "best_of", "audio", "prediction", "background"),
    *("previous_response_id", "conversation", "prompt", "thread", "container", "mcp_servers", "plugins"),
    *("web_search_options", "search_parameters", "inference_geo"),
}
_ALLOWED_VALUES: dict[str, list[object]] = {
    "n": [1],
    # Some hosts send this value with every call that thinks. It does not affect the cost.
    "context_management": [{"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}],
    "service_tier": ["auto", "default", "flex", "standard_only"],
}
# Some servers match names whatever their case, and would obey a "Model" that nothing here has checked.
_CHECKED = {
    *("model", "stream", "tools", "thinking", "messages", "input", "system"),
    *(name for names in _LIMIT_FIELDS.values() for name in names),
    *_UNBOUNDED,
    *_ALLOWED_VALUES,
}
_CLIENT_TOOLS = (None, "function", "custom")
_IMAGES = ("image", "image_url", "input_image")
_ATTACHMENTS = ("file", "input_file", "document", "input_audio", "video_url", "item_reference")
# Providers add instructions of their own to a request with tools, and charge images by their area.
_HIDDEN_TOKENS, _IMAGE_TOKENS = 1024, 8192
_AMPLE, _LEAST = 8192, 64
TYPICAL_BYTES_PER_TOKEN = 4
# The largest count that the ledger holds.
MAX_TOKENS = 2**31 - 1
# Anthropic refuses a thinking budget below this, and one that is not below the output limit.
_LEAST_THINKING = 1024


@dataclass(frozen=True)
class Baseline:
    """An earlier call of the same agent, and the input tokens that the provider counted for it."""

    parts: Counter[tuple[bytes, int]]
    tokens: int
    # Whether the provider read any of them from its cache, or wrote any to it.
    cached: bool = False


class ModelCall:
    def __init__(self, api: str, raw: bytes, model: str, max_tokens: int, *, limitable: bool = True) -> None:
        """Raises Invalid for a call to another model, and for one whose cost has no bound.

        A provider that is not `limitable` takes no limit on output, so each call may use all of `max_tokens`.
        """
        self._raw, self._fields = raw, _LIMIT_FIELDS[api] if limitable else ()
        try:
            self._body = json.loads(raw, object_pairs_hook=_without_repeated_keys)
            _check(self._body, model)
            self._stated = {name: self._body[name] for name in self._fields if self._body.get(name)}
            thinking = self._body.get("thinking") if api == ANTHROPIC else None
            self._thinking = (thinking or {}).get("budget_tokens", 0)
            limits = [*self._stated.values(), self._thinking]
            if not all(type(limit) is int and 0 <= limit <= MAX_TOKENS for limit in limits):
                raise Invalid(f"A limit on tokens must be a whole number, up to {MAX_TOKENS:,}.")
            self.parts = Counter(_parts(self._body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Invalid(f"This is not a request in the {api} dialect: {error}") from None
        self.wanted: int = max(self._stated.values(), default=max_tokens)

    def bounds(self, prices: Prices, previous: Baseline | None) -> CallBounds:
        """No token is shorter than a byte, so the input is at most the previous call's plus one token per new byte."""
        tokens = _HIDDEN_TOKENS + _size(self.parts)
        if previous:
            tokens = min(tokens, previous.tokens + _size(self.parts - previous.parts))
        input_usd, usd_per_output = prices.worst(tokens, long_writes=b'"1h"' in self._raw)
        ample, least = _AMPLE + self._thinking, 2 * _LEAST_THINKING if self._thinking else _LEAST
        wanted = self.wanted
        if not self._fields:
            ample = least = wanted
        return CallBounds(tokens, input_usd, usd_per_output, wanted, min(wanted, ample), min(wanted, least))

    def likely_input(self, previous: Baseline | None) -> Usage:
        """The best guess at the input, for a call whose provider never reports it."""
        if previous is None:
            return Usage(input=_size(self.parts) // TYPICAL_BYTES_PER_TOKEN)
        repeated = previous.tokens * _size(self.parts & previous.parts) // _size(previous.parts)
        new = _size(self.parts - previous.parts) // TYPICAL_BYTES_PER_TOKEN
        return Usage(input=new, cache_read=repeated) if previous.cached else Usage(input=repeated + new)

    def limited_to(self, limit: int) -> bytes:
        """The request to send. It is the agent's own bytes, unless the limit must be lowered or added."""
        if not self._fields or (self._stated and limit >= self.wanted):
            return self._raw
        body = self._body | dict.fromkeys(self._stated or self._fields[:1], limit)
        if self._thinking > limit - _LEAST_THINKING > 0:
            body["thinking"] = body["thinking"] | {"budget_tokens": limit - _LEAST_THINKING}
        return json.dumps(body).encode()


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a repeated key, the provider might read another value than the one that was checked."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _check(body: dict[str, Any], model: str) -> None:
    if body["model"] != model:
        raise Invalid(f"This token is good for the model {model} alone.")
    if body.get("stream") is not True:
        raise Invalid("The gateway passes only streamed calls.")
    for name, value in body.items():
        allowed = value in _ALLOWED_VALUES.get(name, [value]) and name not in _UNBOUNDED
        wrong_case = name not in _CHECKED and name.casefold() in _CHECKED
        if wrong_case or (value is not None and not allowed):
            raise Invalid(f'The gateway cannot bound the cost of a call with "{name}".')
    if (body.get("providerOptions") or {}).get("gateway", {}).get("models"):
        raise Invalid(f"This token is good for the model {model} alone.")
    _check_tools(body.get("tools") or ())


def _check_tools(tools: Iterable[dict[str, Any]]) -> None:
    for tool in tools:
        kind = tool.get("type")
        if kind == "namespace":
            _check_tools(tool["tools"])
        elif kind not in _CLIENT_TOOLS and (kind, tool.get("execution")) != ("tool_search", "client"):
            raise Invalid("The gateway cannot bound the cost of tools that run at the provider.")


def _parts(body: dict[str, Any]) -> Iterator[tuple[bytes, int]]:
    """A hash and a bound on tokens for each message, and for each other field."""
    for name, value in body.items():
        for item in value if isinstance(value, list) else [value]:
            images: list[object] = []
            counted = _counted(item, images) if name in ("messages", "input", "system") else item
            text = json.dumps([name, counted], ensure_ascii=False, separators=(",", ":"))
            data = text.encode(errors="surrogatepass")
            yield (
                hashlib.sha256(data + repr(images).encode()).digest(),
                len(data) + len(images) * _IMAGE_TOKENS,
            )


def _counted(block: Any, images: list[object]) -> Any:
    """A message without the cache's marker, which moves from call to call, and with its images set aside."""
    if isinstance(block, list):
        return [_counted(item, images) for item in block]
    if not isinstance(block, dict):
        return block
    if block.get("type") in _ATTACHMENTS or (block.get("type") in _IMAGES and not _is_inline(block)):
        raise Invalid("The gateway cannot bound the cost of attachments, other than inline images.")
    if block.get("type") == "compaction_trigger":
        raise Invalid("The gateway cannot bound the cost of compacting at the provider.")
    if block.get("type") in _IMAGES:
        images.append(block.get("source") or block["image_url"])
        return None
    # Tools can also join in the middle of a conversation.
    _check_tools(block.get("tools") or ())
    if block.get("type") == "tool_addition":
        _check_tools([block["tool"].get("definition", {})])
    # A host turns text into a list of blocks to put the cache's marker on it, so both forms must hash alike.
    if isinstance(block.get("content"), str):
        block = block | {"content": [{"type": "text", "text": block["content"]}]}
    return {
        key: _counted(value, images) if key in ("content", "output") else value
        for key, value in block.items()
        if key != "cache_control"
    }


def _is_inline(image: dict[str, Any]) -> bool:
    if "source" in image:
        return bool(image["source"]["type"] == "base64")
    url = image.get("image_url", "")
    return str(url["url"] if isinstance(url, dict) else url).startswith("data:")


def _size(parts: Counter[tuple[bytes, int]]) -> int:
    return sum(size * times for (_, size), times in parts.items())
