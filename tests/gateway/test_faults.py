"""Which answers the gateway repeats, which cost nothing, and when it gives up."""

import json

import pytest

from rsi_core.errors import Exhausted, Unavailable
from rsi_worker.gateway import faults
from rsi_worker.gateway.exchange import Exchange
from rsi_worker.gateway.faults import Fault, Kind
from rsi_worker.gateway.retries import Retries


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def answer(body, status=200, **fields):
    exchange = Exchange(600, status=status, **fields)
    exchange.meter.feed(body.encode(), 0)
    exchange.meter.finish(0)
    return exchange


def error(**fields):
    return sse({"type": "error", "error": fields})


def failed(**fields):
    return sse({"type": "response.failed", "response": {"error": fields or None, "usage": None}})


WORDS = sse({"choices": [{"delta": {"content": "Let me"}}]})
START = sse({"type": "message_start", "message": {"usage": {"input_tokens": 9}}})
LIMITED = {"type": "tokens", "code": "rate_limit_exceeded", "message": "Please try again in 2.512s."}
THINKING = sse({"type": "response.output_item.added", "item": {"type": "reasoning"}})
NOTHING_USED = sse(
    {
        "type": "response.created",
        "response": {"usage": {"input_tokens": 0, "input_tokens_details": {"cached_tokens": 0}}},
    }
)
COMPLETION = {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
ANSWERS = {
    "whole, but for its usage": (answer(WORDS + sse({"choices": [{"finish_reason": "stop"}]})), None, False),
    "an empty body": (answer(""), Kind.DROPPED, False),
    "half of the first event": (answer("dat"), Kind.DROPPED, False),
    "only pings": (answer(": processing\n\n", failure="timed out"), Kind.TIMED_OUT, False),
    "no message_stop": (
        answer(START + sse({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})),
        Kind.DROPPED,
        False,
    ),
    "nobody listens": (answer("", None, failure="unreachable"), Kind.UNREACHABLE, True),
    "a rate limit in a stream": (answer(error(**LIMITED)), Kind.RATE_LIMITED, True),
    "a rate limit as a failed response": (answer(failed(**LIMITED)), Kind.RATE_LIMITED, True),
    "a rate limit after a usage of zeros": (
        answer(NOTHING_USED + failed(**LIMITED)),
        Kind.RATE_LIMITED,
        True,
    ),
    "a failure after hidden reasoning": (answer(THINKING + failed()), Kind.SERVER_ERROR, False),
    "an unknown error after hidden reasoning": (
        answer(THINKING + error(message="Oops.")),
        Kind.SERVER_ERROR,
        False,
    ),
    "a rate limit as one document": (
        answer(json.dumps({"error": LIMITED}, indent=2)),
        Kind.RATE_LIMITED,
        True,
    ),
    "no credit as a failed response": (answer(failed(code="insufficient_quota")), Kind.EXHAUSTED, True),
    "OpenRouter, no credit": (answer(error(code=402, message="Pay.")), Kind.EXHAUSTED, True),
    "OpenRouter, a provider's failure": (answer(WORDS + error(code=502)), Kind.SERVER_ERROR, False),
    "an error as the reason to finish": (
        answer(sse({"choices": [{"finish_reason": "error"}]})),
        Kind.SERVER_ERROR,
        True,
    ),
    "a failure without a reason": (answer(failed()), Kind.SERVER_ERROR, True),
    "overloaded after reporting input": (
        answer(START + error(type="overloaded_error")),
        Kind.OVERLOADED,
        False,
    ),
    "an unknown error in mid-reply": (answer(WORDS + error(message="Oops.")), Kind.SERVER_ERROR, False),
    "an unknown error at once": (answer(error(message="Oops.")), None, False),
    "a billing limit in a stream": (answer(failed(code="billing_hard_limit_reached")), None, True),
    "a bad request in a stream": (answer(error(type="invalid_request_error")), None, True),
    "a full context in a stream": (answer(failed(code="context_length_exceeded")), None, True),
    "a full context as a 500": (answer("Context size has been exceeded.", 500), None, True),
    "a proxy's 502": (answer("<html>Bad gateway</html>", 502), Kind.SERVER_ERROR, True),
    "a proxy's 504": (answer("<html>Gateway timeout</html>", 504), Kind.SERVER_ERROR, False),
    "a wrong key": (answer("No.", 401), None, True),
    "a page": (answer("\n" * 8 + "<html>\n{\ndata: 1\n</html>"), Kind.NOT_A_STREAM, True),
    "plain words": (answer("OK"), Kind.NOT_A_STREAM, True),
    "a reply that is not streamed": (answer(json.dumps(COMPLETION)), Kind.NOT_A_STREAM, False),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_is_judged_by_what_it_holds_and_not_only_by_its_status(name):
    exchange, kind, free = ANSWERS[name]

    fault = faults.diagnose(exchange)

    assert (fault and fault.kind, faults.is_free(exchange)) == (kind, free)


def test_a_pause_that_a_stream_asks_for_is_kept():
    assert pauses(faults.diagnose(answer(error(**LIMITED))), Exhausted)[:2] == [2.512, 2.512]


def pauses(fault, ending, *, answered_before=True, paid=False):
    retries, taken = Retries("some/model", answered_before), []
    with pytest.raises(ending, match="some/model"):  # noqa: PT012
        for _ in range(10_000):
            taken.append(retries.pause_after(fault, 0, paid=paid))
    return taken


@pytest.mark.parametrize(
    ("kind", "answered_before", "paid", "seconds", "ending"),
    [
        (Kind.OVERLOADED, True, False, 900, Unavailable),
        (Kind.UNREACHABLE, True, False, 900, Unavailable),
        (Kind.OVERLOADED, False, False, 60, Unavailable),
        (Kind.UNREACHABLE, False, False, 3, Unavailable),
        (Kind.NOT_A_STREAM, True, False, 30, Unavailable),
        (Kind.DROPPED, True, True, 30, Unavailable),
        (Kind.TIMED_OUT, True, False, 1, Unavailable),
        (Kind.RATE_LIMITED, False, False, 843, Exhausted),
        (Kind.EXHAUSTED, True, False, 0, Exhausted),
    ],
)
def test_the_gateway_waits_longest_where_waiting_is_free_and_saves_work(
    kind, answered_before, paid, seconds, ending
):
    assert sum(pauses(Fault(kind, "failed"), ending, answered_before=answered_before, paid=paid)) == seconds


@pytest.mark.parametrize("answered_before", [True, False])
@pytest.mark.parametrize("kind", [Kind.NOT_A_STREAM, Kind.UNREACHABLE])
def test_the_tries_of_an_overload_do_not_count_against_a_failure_of_another_kind(kind, answered_before):
    retries = Retries("some/model", answered_before)
    for _ in range(5):
        retries.pause_after(Fault(Kind.OVERLOADED, "failed"), 0, paid=False)

    assert retries.pause_after(Fault(kind, "failed"), 0, paid=False) == 15


def test_a_server_that_keeps_failing_on_one_request_is_given_up_after_twelve_tries():
    retries, fault = Retries("some/model", answered_before=True), Fault(Kind.SERVER_ERROR, "failed")
    for _ in range(11):
        retries.pause_after(fault, 0, paid=False)

    with pytest.raises(Unavailable):
        retries.pause_after(fault, 0, paid=False)
