"""The shapes are those that pi's own clients read."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.metering.meter import Meter
from rsi_core.metering.prices import Prices
from rsi_core.trajectory import Usage

# A dollar a token and up, so that each kind shows in the sum.
PRICES = Prices(input=1e6, output=10e6, cacheRead=0.5e6, cacheWrite=1.5e6)
LIKELY_INPUT, LIMIT = Usage(input=500), 9000
INPUT_ALONE = (500, 0, 0, 0, 500, True)
DONE = b"data: [DONE]\n\n"


def sse(*events):
    return "".join(f"event: e\r\ndata: {json.dumps(e, ensure_ascii=False)}\r\n\r\n" for e in events).encode()


def chat(finish="stop", **usage):
    choice = {"delta": {"content": 'é\u2028data: {"usage":{}}'}, "finish_reason": finish}
    counts = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": None} | usage
    return sse({"choices": [choice], "usage": None}, {"choices": [], "usage": counts}) + DONE


def response(kind="completed", **fields):
    details = {"cached_tokens": 40, "cache_write_tokens": 20}
    usage = {"input_tokens": 100, "input_tokens_details": details, "output_tokens": 7, "total_tokens": 107}
    return sse(
        {"type": "response.created", "response": {"usage": None, "error": None, "service_tier": "auto"}},
        {"type": "response.output_text.delta", "delta": "é"},
        {"type": f"response.{kind}", "response": {"usage": usage, "incomplete_details": None} | fields},
    )


CACHES = {"cache_read_input_tokens": 40, "cache_creation_input_tokens": 20}
START = sse(
    {"type": "message_start", "message": {"usage": {"input_tokens": 40, "output_tokens": 1, **CACHES}}}
)


def anthropic(reason="end_turn", **usage):
    delta = {"stop_reason": reason}
    return START + sse({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7} | usage})


PLAIN, CACHED, WRITTEN = (100, 7, 0, 0, 170, False), (60, 7, 40, 0, 150, False), (40, 7, 40, 20, 160, False)
BARE_ERROR, FLAT_ERROR = b'{"error":{"message":"No."}}', sse({"type": "error", "code": "x", "message": "No."})
IN_CHOICE = {
    "finish_reason": "stop",
    "usage": {"prompt_tokens": 100, "completion_tokens": 7, "cached_tokens": 40},
}
STREAMS = {
    "chat": (chat(), PLAIN),
    "chat, cached": (chat(prompt_tokens_details={"cached_tokens": 40, "audio_tokens": None}), CACHED),
    "chat with no reason to finish": (chat(None), PLAIN),
    "DeepSeek": (chat(prompt_cache_hit_tokens=40, prompt_cache_miss_tokens=60), CACHED),
    "Moonshot": (sse({"choices": [IN_CHOICE]}).rstrip(), CACHED),
    "a proxy to Anthropic": (chat(**CACHES), WRITTEN),
    "thinking only in the total": (chat(total_tokens=110), (100, 10, 0, 0, 200, False)),
    "OpenRouter": (chat(cost=2.5, is_byok=False), (100, 7, 0, 0, 2.5, False)),
    "OpenRouter, free": (chat(cost=0, is_byok=False), (100, 7, 0, 0, 0, False)),
    "OpenRouter, own key": (
        chat(cost=1, is_byok=True, cost_details={"upstream_inference_cost": 20}),
        (100, 7, 0, 0, 21, False),
    ),
    "OpenRouter's fee alone": (chat(cost=1, is_byok=True), PLAIN),
    "a negative cost": (chat(cost=-1, is_byok=False), PLAIN),
    "a cost in words": (chat(cost="1", is_byok=False), PLAIN),
    "responses": (response(), WRITTEN),
    "responses, priority": (response(service_tier="priority"), (40, 7, 40, 20, 320, False)),
    "Anthropic": (anthropic(input_tokens=None), WRITTEN),
    "Anthropic with a total": (anthropic(total_tokens=107), WRITTEN),
    "Anthropic, an hour's cache": (
        anthropic(cache_creation={"ephemeral_1h_input_tokens": 20}),
        (40, 7, 40, 20, 170, False),
    ),
    "Anthropic, broken off": (START + DONE, (40, 1, 40, 20, 100, True)),
    # Six tokens of text, and 512 for a whole reply whose output nobody has counted.
    "no output count": (chat(completion_tokens=None), (100, 518, 0, 0, 5280, True)),
    "counts in words": (chat(prompt_tokens="many"), (500, 518, 0, 0, 5680, True)),
    "nothing": (b"", INPUT_ALONE),
    "a bare error": (BARE_ERROR, INPUT_ALONE),
    "responses, error": (FLAT_ERROR, INPUT_ALONE),
    "not streamed": (json.dumps({"choices": [IN_CHOICE]}, indent=1).encode(), CACHED),
}


def read(*pieces):
    meter = Meter()
    for piece in pieces:
        meter.feed(piece, 0)
    meter.finish(0)
    return meter.body, meter.cut, meter.usage(PRICES, LIKELY_INPUT, LIMIT)


@pytest.mark.parametrize("name", STREAMS)
def test_usage_is_read_as_reported_and_what_is_missing_is_estimated(name):
    stream, expected = STREAMS[name]

    passed, cut, usage = read(stream)

    assert (passed, cut) == (stream, False)
    assert tuple(vars(usage).values()) == expected


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([stream for stream, _ in STREAMS.values()]), st.lists(st.integers(0, 600), max_size=40)
)
def test_the_meter_reads_the_same_however_the_stream_is_split(stream, places):
    pieces = [stream[start:end] for start, end in pairwise([0, *sorted(places), None])]

    assert read(*pieces) == read(stream)


def test_a_reply_cut_by_its_limit_is_told_in_every_dialect():
    incomplete = response("incomplete", incomplete_details={"reason": "max_output_tokens"})
    filtered = response("incomplete", incomplete_details={"reason": "content_filter"})

    cuts = [read(stream)[1] for stream in (chat("length"), anthropic("max_tokens"), incomplete, filtered)]

    assert cuts == [True, True, True, False]


def said(**delta):
    return {"choices": [{"delta": delta}]}


def output_tokens(timed_events, end):
    meter = Meter()
    for seconds, event in timed_events:
        meter.feed(sse(event), seconds)
    meter.finish(end)
    return meter.usage(PRICES, LIKELY_INPUT, LIMIT).output


@pytest.mark.parametrize("event_bytes", [110, 319])
@pytest.mark.parametrize(
    "event",
    [
        said(content="word"),
        said(content="a"),
        said(reasoning="word", reasoning_content="word"),
        said(tool_calls=[{"function": {"arguments": "word"}}]),
        {"type": "response.output_text.delta", "delta": "word"},
        {"type": "response.function_call_arguments.delta", "delta": "word"},
        {"type": "content_block_delta", "delta": {"text": "word"}},
        {"type": "content_block_delta", "delta": {"partial_json": "word"}},
        {"type": "content_block_delta", "delta": {"thinking": "word"}},
    ],
)
def test_a_broken_stream_is_charged_for_its_content_and_not_for_its_envelopes(event, event_bytes):
    padded = event | {"pad": "x" * (event_bytes - len(sse(event | {"pad": ""})))}

    assert output_tokens([(0, padded)] * 1500, end=0) == 1500


THINKS = {"type": "response.output_item.added", "item": {"type": "reasoning"}}
SUMMARY = {"type": "response.reasoning_summary_text.delta", "delta": "word"}
WORD = {"type": "response.output_text.delta", "delta": "word"}


@pytest.mark.parametrize(
    ("timed_events", "end", "tokens"),
    [
        ([(1, THINKS)], 20, 1000),
        ([(1, THINKS), (50, SUMMARY), (100, WORD)], 100, 5001),
        ([(0, WORD), (30, THINKS)], 40, 501),
        # Neither a stall nor a drip in the answer is reasoning.
        ([(0, WORD)], 300, 1),
        ([(second, WORD) for second in range(100)], 100, 100),
        # Pings do not make a long silence count for more than a minute.
        ([(second, {"type": "ping"}) for second in range(600)], 600, 3000),
        ([(second, SUMMARY) for second in range(600)], 600, LIMIT),
    ],
)
def test_time_that_may_have_gone_on_hidden_reasoning_is_charged(timed_events, end, tokens):
    assert output_tokens(timed_events, end) == tokens


def test_half_an_event_after_a_whole_reply_is_not_passed_on():
    whole = sse({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]})

    assert read(whole + b'data: {"choices":[],"usa')[0] == whole
