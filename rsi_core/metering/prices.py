"""A model's prices, in dollars per million tokens."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ConfigDict, NonNegativeFloat
from pydantic.alias_generators import to_camel

from rsi_core.record import Record
from rsi_core.trajectory import Usage

_MILLION = 1_000_000
# A cache that lasts an hour is written at this multiple of the input price.
_LONG_WRITE = 2


class Rates(Record):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="ignore")

    input: NonNegativeFloat = 0
    output: NonNegativeFloat = 0
    cache_read: NonNegativeFloat = 0
    cache_write: NonNegativeFloat = 0


class Tier(Rates):
    """Prices for the whole of a call whose input passes a size."""

    input_tokens_above: int


class Prices(Rates):
    tiers: list[Tier] = []

    def usd(self, usage: Usage, long_writes: int = 0) -> float:
        """`long_writes` are those of the cache writes that last an hour."""
        rates = self._reached(usage.input + usage.cache_read + usage.cache_write)[-1]
        return (
            (usage.input + _LONG_WRITE * long_writes) * rates.input
            + usage.cache_read * rates.cache_read
            + (usage.cache_write - long_writes) * rates.cache_write
            + usage.output * rates.output
        ) / _MILLION

    def worst(self, input_tokens: int, long_writes: bool = False) -> tuple[float, float]:
        """The highest possible cost of up to `input_tokens` of input, and of one token of output after it."""
        reached, factor = self._reached(input_tokens), _LONG_WRITE if long_writes else 1
        per_input = max(max(rates.input * factor, rates.cache_read, rates.cache_write) for rates in reached)
        return input_tokens * per_input / _MILLION, max(rates.output for rates in reached) / _MILLION

    def _reached(self, input_tokens: int) -> list[Rates]:
        tiers = sorted(self.tiers, key=lambda tier: tier.input_tokens_above)
        return [self, *(tier for tier in tiers if input_tokens > tier.input_tokens_above)]


def complete(
    cost: Mapping[str, Any], stated: Mapping[str, Any], listed: Callable[[], Prices | None]
) -> Prices | None:
    """A host's `cost` with its gaps filled, or None if the price is unknown.

    A host writes zero for a price that it lacks, so only a zero that the user has `stated` means free.
    """
    known = {name: rate for name, rate in cost.items() if rate or name in stated}
    if not known.keys() >= {"input", "output"}:
        if (published := listed()) is None:
            return None
        # Published tiers would override the rates that the user gave.
        known = published.model_dump(exclude={"tiers"} if stated else None) | known

    def with_cache(rates: Mapping[str, Any]) -> dict[str, Any]:
        """Where a cache has no price of its own, its tokens cost what other input does."""
        gaps = (name for name in ("cacheRead", "cacheWrite") if not rates.get(name) and name not in stated)
        return {**rates, **dict.fromkeys(gaps, rates["input"])}

    tiers = [with_cache(tier) for tier in known.get("tiers", [])]
    return Prices.model_validate(with_cache(known) | {"tiers": tiers})
