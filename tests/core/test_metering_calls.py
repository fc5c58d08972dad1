import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import Invalid
from rsi_core.metering.calls import ANTHROPIC, CHAT, RESPONSES, Baseline, ModelCall
from rsi_core.metering.prices import Prices

PRICES = Prices(input=3, output=15, cacheRead=0.3, cacheWrite=3.75)
SEARCH = {"type": "web_search"}


def call(api=CHAT, limitable=True, **fields):
    raw = json.dumps({"model": "m", "stream": True, **fields}).encode()
    return ModelCall(api, raw, "m", 9000, limitable=limitable)


def saying(*texts):
    return call(messages=[{"role": "user", "content": text} for text in texts])


def block(**fields):
    return {"messages": [{"role": "user", "content": [fields]}]}


texts = st.lists(st.text(max_size=40).map(lambda text: text * 30), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(texts, texts, st.lists(st.integers(0, 4), max_size=8))
def test_input_is_bounded_however_the_conversation_is_extended_cut_or_repeated(before, new, kept):
    def tokens(conversation):
        """The worst tokenizer for the bound: old text packs well, and new text not at all."""
        return 1000 + sum(len(text.encode()) // (8 if text in before else 1) + 4 for text in conversation)

    after = [before[index] for index in kept if index < len(before)] + new
    previous = Baseline(saying(*before).parts, tokens(before))

    assert saying(*after).bounds(PRICES, previous).input_tokens >= tokens(after)
    assert saying(*after).bounds(PRICES, None).input_tokens >= 1000 + len("".join(after).encode())


def test_only_new_bytes_add_to_the_bound_even_as_the_caches_marker_moves():
    long, marker = "x" * 50_000, {"type": "ephemeral"}
    first = saying([{"type": "text", "text": long, "cache_control": marker}])
    second = saying(long, [{"type": "text", "text": "y" * 1000, "cache_control": marker}])

    assert 13_000 < second.bounds(PRICES, Baseline(first.parts, 12_000)).input_tokens < 13_100


def test_an_inline_image_counts_by_area_and_a_long_cache_at_its_own_price():
    image = block(type="image", source={"type": "base64", "data": "A" * 900_000})
    bounds = call(ANTHROPIC, cache_control={"ttl": "1h"}, **image).bounds(PRICES, None)

    assert 8192 < bounds.input_tokens < 10_000
    assert bounds.input_usd == pytest.approx(bounds.input_tokens * 6e-6)


@pytest.mark.parametrize(
    "fields",
    [
        {"model": "other"},
        {"Model": "other"},
        {"MAX_TOKENS": 99_999},
        {"models": ["other"]},
        {"providerOptions": {"gateway": {"models": ["other"]}}},
        {"stream": False},
        {"n": 2},
        {"service_tier": "priority"},
        {"previous_response_id": "resp_1"},
        {"max_tokens": -1},
        {"max_tokens": "9"},
        {"max_tokens": 10**400},
        {"tools": [SEARCH]},
        {"tools": "all"},
        {"tools": [{"type": "namespace", "tools": [{"type": "namespace", "tools": [SEARCH]}]}]},
        {"tools": [{"type": "tool_search"}]},
        {"tools": [{"type": "tool_search", "execution": "server"}]},
        {"tools": [SEARCH | {"execution": "client"}]},
        {"input": [{"type": "tool_search_output", "tools": [{"type": "namespace", "tools": [SEARCH]}]}]},
        {"input": [{"type": "compaction_trigger"}]},
        {"input": [{"type": "additional_tools", "tools": [SEARCH]}]},
        block(type="tool_addition", tool={"definition": SEARCH}),
        block(type="image_url", image_url={"url": "https://example.invalid/a.png"}),
        block(type="document"),
    ],
)
def test_a_call_whose_cost_has_no_bound_is_refused(fields):
    with pytest.raises(Invalid):
        call(**fields)


@pytest.mark.parametrize(
    "raw", [b"", b"[]", b"\xff", b"[" * 9999, b'{"model":"x","stream":true,"model":"m"}']
)
def test_what_is_no_request_is_refused(raw):
    with pytest.raises(Invalid):
        ModelCall(CHAT, raw, "m", 9000)


def test_a_namespace_of_the_agents_own_tools_passes_and_so_does_its_own_search_for_tools():
    namespace = {"type": "namespace", "tools": [{"type": "function"}, {"type": "custom"}]}
    tools = [namespace, {"type": "tool_search", "execution": "client"}]

    assert call(RESPONSES, tools=tools, input=[{"type": "additional_tools", "tools": tools}]).wanted == 9000


def test_pis_routing_options_pass():
    assert call(providerOptions={"gateway": {"only": ["a"]}}, provider={"order": ["a"]}).wanted == 9000


def test_a_limit_is_lowered_where_it_stands_and_added_where_there_is_none():
    def sent(request, limit):
        return {
            k: v for k, v in json.loads(request.limited_to(limit)).items() if k not in ("model", "stream")
        }

    assert sent(call(max_tokens=5000), 100) == {"max_tokens": 100}
    assert sent(call(), 9000) == {"max_completion_tokens": 9000}
    assert sent(call(RESPONSES), 100) == {"max_output_tokens": 100}
    thinker = call(ANTHROPIC, max_tokens=9000, thinking={"budget_tokens": 5000})
    assert sent(thinker, thinker.bounds(PRICES, None).least) == {
        "max_tokens": 2048,
        "thinking": {"budget_tokens": 1024},
    }


def test_a_provider_that_takes_no_limit_is_sent_none_and_needs_room_for_its_longest_reply():
    request = call(RESPONSES, limitable=False, max_output_tokens=16)

    assert request.bounds(PRICES, None).least == 9000
    assert b"9000" not in request.limited_to(9000)
