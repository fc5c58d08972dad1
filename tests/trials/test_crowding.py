"""Using the free slots must not overload a model, nor turn a wait into a failure."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from rsi_core.errors import Exhausted
from rsi_core.metering.calls import CHAT
from rsi_core.metering.prices import Prices
from rsi_worker.agents import capacity
from rsi_worker.gateway.faults import Fault, Kind
from rsi_worker.gateway.retries import PATIENCE_SECONDS, Retries
from rsi_worker.runtime.clock import Clock, Crowd
from tests.gateway.relay import served
from tests.support.local_servers import LocalServer, litellm, llama_cpp


def test_only_a_paid_model_that_is_hosted_and_passes_the_gateway_gets_the_free_slots():
    with LocalServer(litellm("model")) as server:
        model = served(server, CHAT)
        assert capacity.why_narrow(model) is None
        assert "is free" in capacity.why_narrow(replace(model, prices=Prices()))
        assert "cannot pass the gateway" in capacity.why_narrow(replace(model, route=None))
        server.pages = llama_cpp("model")
        assert "local server" in capacity.why_narrow(model)
    assert "does not say" in capacity.why_narrow(model)


def test_a_crowd_slows_the_clock_by_the_programs_that_are_not_waiting_for_a_model():
    crowd, clocks = Crowd(room=2), [Clock() for _ in range(8)]
    with ExitStack() as stack:
        for clock in clocks:
            stack.enter_context(crowd.joined_by(clock))
        assert crowd.share() == 0.25
        for clock in clocks[:4]:
            stack.enter_context(clock.paused())
        assert crowd.share() == 0.5
    assert crowd.share() == 1
    clocks[7].rate = lambda: 0
    assert clocks[7].seconds == 0


def test_a_rate_limit_is_no_exhaustion_while_the_runs_other_calls_get_through():
    retries, fault = Retries("a/b", True), Fault(Kind.RATE_LIMITED, "limits", pause=0.6 * PATIENCE_SECONDS)
    for usd in (1, 2, 3):
        retries.notice_spend(usd)
        retries.pause_after(fault, 0, paid=False)
    retries.notice_spend(3)
    with pytest.raises(Exhausted):
        retries.pause_after(fault, 0, paid=False)
