"""pi's own providers and catalogue, pointed at the scripted server."""

import json
import subprocess
from pathlib import Path

import pytest

from rsi_cli import tools
from rsi_cli.demo.messages import Call, Reply
from rsi_core.metering.calls import ModelCall
from tests.gateway.scenes import booked
from tests.support.users import statuses

PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)


@pytest.mark.parametrize(
    ("name", "api", "prices", "variable", "thinking"),
    [
        (
            "anthropic/claude-fable-5-2",
            "anthropic-messages",
            (8, 40, 0.2),
            "ANTHROPIC_AUTH_TOKEN",
            "thinking",
        ),
        ("openai/gpt-6.2-sol", "openai-responses", (2, 10, 0.1), "OPENAI_API_KEY", "reasoning"),
        (
            "openrouter/moonshotai/kimi-k2.6",
            "openai-completions",
            (0.65, 3.41, 0.15),
            "OPENROUTER_API_KEY",
            "reasoning",
        ),
    ],
)
def test_a_catalogue_model_thinks_sees_an_image_and_is_charged_at_its_prices(
    user, model, name, api, prices, variable, thinking
):
    provider, _, model_id = name.partition("/")
    cost = dict(zip(("input", "output", "cacheRead"), prices, strict=True))
    user.models(**{provider: {"baseUrl": model.provider(api, cost, id=model_id)["baseUrl"]}})
    user.settings(solverModel=name, thinking="high")
    user.write("pixel.png", PIXEL)
    user.commit()
    read = Reply(calls=[Call("read", {"path": "pixel.png"})])
    model.script = lambda request: Reply("Done.", cached_tokens=900) if request.turns else read

    run = user.json("probe", "Look at the picture.", **{variable: model.key})

    assert (statuses(run), run["retries"], run["estimated_usd"]) == ({"ref0": "unverified"}, 0, 0)
    assert run["usd"] == pytest.approx(model.usd, abs=1e-8)
    served = [(call.usage.input, call.usage.cached, call.usage.output) for call in model.calls]
    assert [(call.input, call.cached, call.output) for call in booked(user.cluster, run)] == served
    last = model.calls[-1].request
    assert served[-1][1] == 900
    assert last.body[thinking]
    assert b"image/png" in last.raw
    assert (last.headers["authorization"], last.headers.get("x-api-key")) == (f"Bearer {model.key}", None)


def test_the_gateway_accepts_what_pi_would_send_to_every_model_in_its_catalogue(agent_path, model, tmp_path):
    pi = (tools.host_bin("pi")[0] / "pi").resolve()
    library = next(filter(Path.exists, (top / "node_modules/@earendil-works/pi-ai" for top in pi.parents)))
    script = Path(__file__).with_name("catalogue_requests.mjs")
    env = {"PATH": agent_path, "HOME": str(tmp_path)}

    done = subprocess.run(["node", script, library, model.url], env=env, capture_output=True, check=True)

    requests = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(requests) > 1000
    for request in requests:
        raw = json.dumps(request["body"]).encode()
        call = ModelCall(request["api"], raw, request["id"], request["maxTokens"])
        assert call.limited_to(call.wanted) == raw, request["id"]
