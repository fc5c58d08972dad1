"""Models whose calls cannot pass the gateway are metered from the host's events."""

import json
import time

import pytest

from rsi_cli.demo.messages import Reply
from tests.gateway.scenes import DEAR, booked, looking
from tests.support.users import statuses


def test_a_subscriptions_dollars_are_notional_and_end_a_run_only_under_the_users_own_cap(user, model):
    provider = model.provider("anthropic-messages", DEAR, maxTokens=64_000)
    del provider["apiKey"]
    user.models(**{"kimi-coding": provider})
    login = {
        "type": "oauth",
        "access": model.key,
        "refresh": "unused",
        "expires": (time.time() + 86400) * 1000,
    }
    (user.agent / "auth.json").write_text(json.dumps({"kimi-coding": login}))
    user.settings(solverModel="kimi-coding/model")
    costly = looking(9, output_tokens=20_000)
    model.script = lambda request: (
        costly(request) if len(request.turns) < 2 else Reply(status=429, error="No.")
    )

    run = user.json("probe", "Look around.", code=1)

    assert (run["reason"]["code"], run["probes"]) == ("exhausted", [])
    assert run["usd"] == run["notional_usd"] == pytest.approx(model.usd)
    assert run["usd"] > run["caps"]["maxUsd"]["value"]
    assert any("its dollars are notional" in note for note in run["notes"])
    assert any("the cap is soft for kimi-coding/model" in note for note in run["notes"])

    model.script = costly
    done = user.run("resume", "--max-usd", 4)

    assert "aborted_budget" in done.out
    assert "notional" in done.out
    assert 4 < sum(call.usd for call in booked(user.cluster, run)) < 7


def test_another_dialect_keeps_working_under_a_cap_that_is_said_to_be_soft(user, model):
    user.models(other=model.provider() | {"api": "mistral-conversations", "baseUrl": model.url})
    model.script = lambda request: looking(1, usage=not request.turns)(request)

    run = user.json("probe", "Look around.")

    assert (statuses(run), run["notional_usd"]) == ({"ref0": "unverified"}, 0)
    # Two calls at once, each with a full context written to the cache and the longest reply.
    assert "the cap is soft for other/model: the calls in flight can pass it by up to $1.21" in run["notes"]
    reported, unreported = booked(user.cluster, run)
    assert (reported.usd, reported.estimated) == (pytest.approx(model.calls[0].usd), False)
    assert unreported.estimated
    assert run["estimated_usd"] == unreported.usd > 0
