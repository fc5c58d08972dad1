"""An error is not a result."""

import itertools

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from tests.support.scripts import answering, mission
from tests.support.users import statuses


def test_a_rejected_key_fails_the_run_and_a_changed_one_resumes_it(user, model):
    user.models(local=model.provider() | {"apiKey": "$MY_KEY"})

    run = user.json("start", TASK, code=1, MY_KEY="a-key-that-was-revoked")

    assert (run["outcome"], statuses(run), run["usd"]) == ("failed", {"ref0": "errored"}, 0)
    assert "401" in run["reason"]["message"]
    assert "Incorrect API key" in run["reason"]["message"]
    assert len(model.calls) == 1

    user.json("resume", "--detach", MY_KEY=model.key)
    assert statuses(user.until(run, lambda status: status["probes"])) == {"ref0": "failed"}


def test_an_outage_too_long_to_wait_out_is_tried_three_times_and_no_editor_is_paid(user, model):
    down = Reply(status=503, error="The service is down.", headers={"Retry-After": "3600"})
    model.script = lambda request: down

    run = user.json("start", TASK, code=1)

    assert (run["outcome"], statuses(run)) == ("failed", {"ref0": "errored"})
    assert "The service is down." in run["reason"]["message"]
    assert [mission(call.request) for call in model.calls] == [None] * 3


def test_a_probe_that_errors_once_is_retried_and_counts_once(user, model):
    number = itertools.count()
    model.script = lambda request: Reply("Done.") if next(number) else Reply(status=400, error="Oops.")

    run = user.json("probe", TASK)

    assert (run["outcome"], run["rollouts"], run["retries"]) == ("probed", 1, 1)
    assert "Oops" not in user.show(run, "ref0")


def test_a_model_that_never_answers_is_an_error_and_no_evidence(user, model):
    user.settings(stageTimeoutMs=6000)
    model.script = answering(solver=Reply(status=500, delay=600))

    run = user.until(user.json("probe", "--detach", TASK), lambda status: status["retries"])

    assert run["probes"] == []
    assert any("gave no answer" in note for note in run["notes"])
