"""A paid model is never counted as free, and a local one is never billed."""

import json

import pytest

from rsi_core.errors import OutOfBudget
from tests.gateway.relay import Run
from tests.gateway.scenes import looking
from tests.hosts.asking import model_of
from tests.support.local_servers import LocalServer, litellm, ollama


def test_an_unknown_price_is_refused_with_a_fix_that_makes_the_model_free_if_it_says_zero(user, model):
    provider = model.provider(cost=None)
    user.models(local=provider)
    model.script = looking(0)

    message = user.json("probe", "--max-usd", 0.0001, "Look around.", code=1)["reason"]["message"]

    assert "No price is known for local/model" in message
    assert model.calls == []

    fix = json.loads("{" + message.partition("models.json: ")[2] + "}")
    cost = fix["modelOverrides"]["model"]["cost"]
    cost.update(dict.fromkeys(cost, 0))
    user.models(local=provider | fix)
    run = user.json("resume")

    assert (run["outcome"], run["usd"], len(model.calls)) == ("probed", 0, 1)


def test_a_local_server_needs_no_price_even_for_a_model_with_a_hosted_name(user, worker):
    with LocalServer(ollama("gpt-4o:latest"), script=looking(0)) as server:
        user.models(local=server.provider("anthropic-messages", cost=None, id="gpt-4o"))
        probe = Run(worker, model_of(user), maxUsd=0.0001)

        with probe.calling() as call:
            assert call().status == 200

    run = probe.end()
    assert (run["outcome"], run["usd"], len(server.calls)) == ("probed", 0, 1)


def test_a_local_proxy_to_a_paid_model_is_held_to_the_cap(user, worker):
    with LocalServer(litellm("gpt-4o"), script=looking(0)) as server:
        user.models(local=server.provider(cost=None, id="gpt-4o"))
        probe = Run(worker, model_of(user), maxUsd=0.0001)

        with pytest.raises(OutOfBudget), probe.calling() as call:
            call()

    run = probe.ended()
    assert (run["outcome"], server.calls) == ("aborted_budget", [])
