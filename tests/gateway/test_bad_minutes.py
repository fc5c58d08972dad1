"""A provider's bad minute costs cents and no evidence, with real pi in every dialect."""

import json
import time

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from tests.gateway.scenes import DEAR, booked, looking, settled
from tests.support.users import eventually, statuses

# With the bytes that each token's event takes, which span those of recorded streams.
DIALECTS = {"anthropic-messages": 110, "openai-completions": 319, "openai-responses": 220}
PAGE = Reply(stream="<!DOCTYPE html>\n<html><title>Sign in to the proxy</title></html>", cost=0)
every_dialect = pytest.mark.parametrize("api", DIALECTS)


def each_turn_after(*faults):
    """A solver whose turns each meet one fault, and go well when they are asked for again."""
    waiting, healthy = dict(enumerate(faults)), looking(len(faults) - 1)
    return lambda request: waiting.pop(len(request.turns), None) or healthy(request)


def with_pis_own_retries(user):
    (user.agent / "settings.json").write_text("{}")


@every_dialect
def test_a_probe_goes_on_through_broken_calls_and_each_is_charged_near_its_bill(user, model, api):
    user.models(shaky=model.provider(api, DEAR, maxTokens=64_000))
    with_pis_own_retries(user)
    size = DIALECTS[api]
    faults = {
        "dropped a stream": Reply("Let me look at it.", drop="after", event_bytes=size),
        "closed the connection before any reply": Reply("Let me look at it.", drop="before"),
        "overloaded_error inside a stream": Reply(
            "word" * 1500, stream_error="overloaded_error", event_bytes=size
        ),
        "limits the rate of calls": Reply(
            stream_error="rate_limit_exceeded", error="Please try again in 20ms."
        ),
        "HTTP 529": Reply(status=529, error="Overloaded"),
        "an HTML page": PAGE,
    }
    model.script = each_turn_after(*faults.values())

    run = user.json("probe", "Look around.")

    assert (statuses(run), run["retries"], run["probes"][0]["turns"]) == ({"ref0": "unverified"}, 0, 6)
    assert [len(call.request.turns) for call in model.calls] == sorted([*range(6)] * 2)
    for cause, call, served in zip(faults, booked(user.cluster, run)[::2], model.calls[::2], strict=True):
        print(f"{api}, {cause}: ${call.usd:.4f} for a bill of ${served.usd:.4f}")
        assert served.usd / 2 <= call.usd <= (served.usd and 2 * served.usd + 0.01)
        assert any(cause in note for note in run["notes"])
    assert run["usd"] < 2 < run["uncertain_usd"]
    assert "more, for calls whose usage was not reported" in user.run("status").out


@every_dialect
def test_a_large_prompt_is_charged_by_its_tokens_and_its_cache_when_a_call_breaks(user, model, api):
    user.models(shaky=model.provider(api, DEAR, maxTokens=64_000))
    cached = {"cached_tokens": 20_000}
    replies = [
        Reply("Let me", drop="before"),
        Reply(calls=[Call("ls", {"path": "."})], **cached),
        # A length that is never reached makes the drop an error of the connection, and not a plain end.
        Reply("Let me", drop="after", headers={"Content-Length": "99999"}, **cached),
        Reply("Done.", **cached),
    ]
    model.script = lambda request: replies.pop(0)

    run = user.json("probe", "Look around. " * 6000)

    assert (statuses(run), run["retries"]) == ({"ref0": "unverified"}, 0)
    for call, served in zip(booked(user.cluster, run)[::2], model.calls[::2], strict=True):
        print(f"{api}, large prompt: ${call.usd:.4f} for a bill of ${served.usd:.4f}")
        assert served.usd / 2 <= call.usd <= 2 * served.usd + 0.01


def test_an_outage_a_stall_a_drip_and_a_slow_reply_take_no_time_from_a_probe(user, model):
    """Each of the four outlasts the stage's timeout. The dialects' runs wait side by side."""
    timeout = 20
    user.models(**{api: model.provider(api, id=api) for api in DIALECTS})
    user.settings(stageTimeoutMs=timeout * 1000, verifier="test -e finished")
    user.commit()
    look, began = [Call("ls", {"path": "."})], {}

    def script(request):
        turn = len(request.turns)
        first = (request.model, turn) not in began
        since = time.monotonic() - began.setdefault((request.model, turn), time.monotonic())
        match turn:
            case 0:
                # As a local model does: silent at first, and then two tokens a second.
                time.sleep(timeout / 2)
                return Reply("word" * timeout, look, event_bytes=0, pace=0.5)
            case 1 if since < timeout:
                return Reply(status=529 if first else 503, error="Overloaded", headers={"Retry-After": "7"})
            case 2 if first:
                return Reply("Let me", delay=600)
            case 3 if first:
                return Reply("word" * 2000, event_bytes=0, pace=0.5)
            case 4:
                return Reply(calls=[Call("bash", {"command": "touch finished"})])
        return Reply(calls=look) if turn < 4 else Reply("Done.")

    model.script = script
    runs = []
    for api in DIALECTS:
        # One project's runs would wait for each other.
        user.cwd = user.folder / api
        user.git("clone", user.project, user.cwd, cwd=user.folder)
        user.git("remote", "remove", "origin")
        runs.append(user.json("probe", "--detach", "--model", f"{api}/{api}", "Look around."))

    for status in map(user.ended, runs):
        notes = " ".join(status["notes"])
        assert (statuses(status), status["retries"]) == ({"ref0": "passed"}, 0), notes
        assert all(cause in notes for cause in ("HTTP 529", "HTTP 503", "stalled"))
    assert sum(not call.request.turns for call in model.calls) == len(runs)


def test_a_stall_without_the_gateway_is_an_error_also_late_in_a_stage(user, model):
    user.models(other=model.provider() | {"api": "mistral-conversations", "baseUrl": model.url})
    user.settings(stageTimeoutMs=15_000, verifier="false")
    sleep = Reply(calls=[Call("bash", {"command": "sleep 8"})])
    model.script = lambda request: Reply("Let me", delay=600) if request.turns else sleep

    run = user.until(
        user.json("probe", "--detach", TASK), lambda status: status["retries"] or status["probes"]
    )

    assert run["probes"] == []
    assert any("gave no answer in time" in note for note in run["notes"])


def test_doctor_names_a_proxys_page_and_goes_on_to_its_other_checks(user, model):
    model.script = lambda request: PAGE

    checks = {check["name"]: check for check in user.json("doctor", code=1)["checks"]}

    assert checks["model"]["status"] == "failed"
    assert "an HTML page" in checks["model"]["detail"]
    assert "Sign in to the proxy" in checks["model"]["detail"]
    assert "verifier" in checks


def test_a_run_that_is_stopped_in_mid_stream_is_charged_for_what_it_received(user, model):
    user.models(local=model.provider(cost=DEAR, maxTokens=64_000))
    model.script = lambda request: Reply("word" * 200, delay=600, event_bytes=319)
    run = user.json("probe", "--detach", "Look around.")
    eventually(lambda: model.calls)

    user.json("stop")

    (call,) = eventually(lambda: settled(user.cluster, run))
    print(f"stopped: ${call.usd:.4f} for a bill of ${model.usd:.4f}")
    assert model.usd / 2 <= call.usd <= 2 * model.usd + 0.01
    status = user.json("status")
    assert status["usd"] + status["uncertain_usd"] == pytest.approx(2, abs=0.001)


def test_a_projects_own_idle_timeout_does_not_end_a_call_that_the_gateway_holds_back(user, model):
    user.write(".pi/settings.json", json.dumps({"httpIdleTimeoutMs": 18_000}))
    model.script = lambda request: Reply("Done.", delay=21)

    run = user.json("probe", "Look around.")

    assert (statuses(run), run["retries"], len(model.calls)) == ({"ref0": "unverified"}, 0, 1)


@every_dialect
def test_a_refusal_that_comes_after_the_gateway_has_begun_to_wait_still_names_its_cause(user, model, api):
    user.models(local=model.provider(api))
    model.script = lambda request: Reply(status=401, error="Nope.", delay=11)
    run = user.json("probe", "Look around.", code=1)
    assert "401" in run["reason"]["message"]
    assert "Nope." in run["reason"]["message"]
    assert len(model.calls) == 1
