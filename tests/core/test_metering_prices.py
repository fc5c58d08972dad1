from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.metering.prices import Prices, complete
from rsi_core.trajectory import Usage

NONE = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
LISTED = Prices(input=2, output=8, cacheRead=1, cacheWrite=3)

rates = st.fixed_dictionaries(dict.fromkeys(NONE, st.integers(0, 100)))
tiers = st.lists(st.builds(lambda each, size: each | {"inputTokensAbove": size}, rates, st.integers(0, 3000)))
counts = st.integers(0, 1000)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(rates, tiers, st.builds(Usage, counts, counts, counts, counts), counts, st.booleans())
def test_no_mix_of_tokens_costs_more_than_the_worst_case(base, tiers, usage, spare, long):
    prices = Prices.model_validate(base | {"tiers": tiers})

    input_usd, per_output = prices.worst(usage.input + usage.cache_read + usage.cache_write + spare, long)

    assert prices.usd(usage, usage.cache_write * long) <= input_usd + usage.output * per_output + 1e-12


def test_only_a_zero_that_the_user_states_is_free():
    assert complete(NONE, NONE, lambda: LISTED) == Prices()
    assert complete(NONE, {}, lambda: LISTED) == LISTED
    assert complete(NONE, {}, lambda: None) is None
    assert complete(NONE | {"input": 5}, {"input": 5}, lambda: None) is None


def test_a_cache_with_no_price_costs_what_other_input_does():
    tier = NONE | {"input": 4, "output": 9, "inputTokensAbove": 100}
    prices = complete(NONE | {"input": 2, "output": 8, "tiers": [tier]}, {}, lambda: None)

    assert [prices.usd(Usage(cache_read=n, cache_write=n)) * 1e6 for n in (50, 500)] == [200, 4000]
