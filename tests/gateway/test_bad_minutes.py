"""A provider's bad minute costs cents and no evidence, with real pi. test_relay.py has more dialects and faults."""

import json
import time

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from rsi_core.metering.calls import ANTHROPIC, PATHS
from tests.gateway.scenes import DEAR, PAGE, assert_noted_and_charged_near_their_bills, broken_calls, looking
from tests.support.users import eventually, statuses


def each_turn_after(*faults):
    """A solver whose turns each meet one fault, and go well when they are asked for again."""
    waiting, healthy = dict(enumerate(faults)), looking(len(faults) - 1)
    return lambda request: waiting.pop(len(request.turns), None) or healthy(request)


def with_pis_own_retries(user):
    (user.agent / "settings.json").write_text("{}")


def test_a_probe_goes_on_through_broken_calls_and_each_is_charged_near_its_bill(user, model):
    user.models(shaky=model.provider(ANTHROPIC, DEAR, maxTokens=64_000))
    with_pis_own_retries(user)
    faults = broken_calls(ANTHROPIC)
    model.script = each_turn_after(*faults.values())

    run = user.json("probe", "Look around.")

    assert (statuses(run), run["retries"], run["probes"][0]["turns"]) == ({"ref0": "unverified"}, 0, 6)
    assert [len(call.request.turns) for call in model.calls] == sorted([*range(6)] * 2)
    assert_noted_and_charged_near_their_bills(faults, user.cluster, run, model)
    assert "more, for calls whose usage was not reported" in user.run("status").out


def test_an_outage_a_stall_a_drip_and_a_slow_reply_take_no_time_from_a_probe(user, model):
    """Each of the four outlasts the stage's timeout, and the project's own idle timeout. The runs wait side by side."""
    timeout = 20
    user.models(**{api: model.provider(api, id=api) for api in PATHS})
    own = {"stageTimeoutMs": timeout * 1000, "verifier": "test -e finished"}
    user.write(".pi/settings.json", json.dumps({"httpIdleTimeoutMs": (timeout - 3) * 1000, "rsi": own}))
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
    for api in PATHS:
        # One project's runs would wait for each other.
        user.cwd = user.folder / api
        user.git("clone", user.project, user.cwd, cwd=user.folder)
        user.git("remote", "remove", "origin")
        runs.append(user.json("probe", "--detach", "--model", f"{api}/{api}", "Look around."))

    # Polling the runs' statuses all this while would cost more than the runs do.
    live = "SELECT 1 FROM runs WHERE state <> 'done' AND strpos(origin, %s) > 0"
    eventually(lambda: not user.cluster.sql(live, str(user.folder)), seconds=300, pause=2)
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

    run = user.json("probe", "--detach", TASK)
    eventually(lambda: len(model.calls) > 1)
    run = user.until(run, lambda status: status["retries"] or status["probes"])

    assert run["probes"] == []
    assert any("gave no answer in time" in note for note in run["notes"])


def test_doctor_names_a_proxys_page_and_goes_on_to_its_other_checks(user, model):
    model.script = lambda request: PAGE

    checks = {check["name"]: check for check in user.json("doctor", code=1)["checks"]}

    assert checks["model"]["status"] == "failed"
    assert "an HTML page" in checks["model"]["detail"]
    assert "Sign in to the proxy" in checks["model"]["detail"]
    assert "verifier" in checks
