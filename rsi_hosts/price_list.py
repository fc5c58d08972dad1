"""Published prices, for models whose settings give none."""

from contextlib import suppress
from typing import Any

from rsi_core.metering.prices import Prices

_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cacheRead": "cache_read_mtok",
    "cacheWrite": "cache_write_mtok",
}


def look_up(provider: str, model: str, base_url: str) -> Prices | None:
    # Its data takes a third of a second to load, and most models need none of it.
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    def rates(listed: dict[str, Any], above: int) -> dict[str, float]:
        def at(price: Any) -> float:
            if not isinstance(price, TieredPrices):
                return float(price)
            return float([price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1])

        return {key: at(listed["input"] if price is None else price) for key, price in listed.items()}

    hints: list[dict[str, Any]] = [{"provider_api_url": base_url}, {"provider_id": provider}, {}]
    for hint in hints:
        with suppress(LookupError):
            price = calc_price(Usage(input_tokens=1), model, **hint).model_price
            listed = {key: getattr(price, name) for key, name in _KEYS.items()}
            if listed["input"] is None or listed["output"] is None:
                continue
            starts = {
                t.start for each in listed.values() if isinstance(each, TieredPrices) for t in each.tiers
            }
            tiers = [{"inputTokensAbove": start, **rates(listed, start)} for start in sorted(starts)]
            return Prices.model_validate({**rates(listed, -1), "tiers": tiers})
    return None
