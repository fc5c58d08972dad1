"""What a rollout costs in a comparison. A bill will not do, since it depends on who warmed the prompt cache."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from rsi_core.metering.prices import Prices
from rsi_core.record import Record
from rsi_core.trajectory import Usage


class Cost(Record):
    usd: float
    tokens: int


def comparable(one: Cost, other: Cost) -> tuple[float, float]:
    """Two costs in one unit. Tokens stand in for dollars only where both models are known to be free."""
    if all(cost.tokens and not cost.usd for cost in (one, other)):
        return one.tokens, other.tokens
    return one.usd, other.usd


def in_one_unit(costs: Sequence[Cost | None]) -> list[float | None]:
    """One model's costs, in dollars, or in tokens if none of them was any money."""
    is_priced = any(each and each.usd for each in costs)
    return [None if each is None else each.usd if is_priced else each.tokens for each in costs]


def of(calls: Iterable[Usage], prices: Prices) -> Cost:
    """The price of one rollout's calls, in order, with a cache that starts empty and then always hits.

    Give only the calls that were answered, since one that broke is the provider's fault.
    Only the sizes of the prompts count, not which of their tokens the provider had cached.
    """
    # The latest prompt of each conversation, shortest first. A subagent or a compaction starts another.
    conversations: list[int] = []
    usd, tokens = 0.0, 0
    for call in calls:
        prompt = call.input + call.cache_read + call.cache_write
        if place := bisect_right(conversations, prompt):
            repeated, conversations[place - 1] = conversations[place - 1], prompt
        else:
            repeated = 0
            conversations.insert(0, prompt)
        read = repeated if prices.cache_read else 0
        written = prompt - read if prices.cache_write else 0
        usd += prices.usd(Usage(prompt - read - written, call.output, read, written))
        tokens += prompt + call.output
    return Cost(usd=usd, tokens=tokens)
