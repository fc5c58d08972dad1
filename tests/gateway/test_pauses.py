"""A worker that pauses within its lease goes on, and work that had to be repeated is shown."""

import json
import time
from contextlib import contextmanager

import pytest

from rsi_cli.demo.messages import Call, Reply
from tests.gateway.scenes import looking
from tests.support.users import eventually, statuses


@contextmanager
def frozen(cluster):
    worker = cluster.process("worker")
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def test_doctor_goes_on_after_its_worker_pauses_for_seven_seconds(user, model, cluster):
    model.script = lambda request: Reply("Ready.", delay=2)
    doctor = user.spawn("doctor", "--json")
    eventually(lambda: model.calls)

    with frozen(cluster):
        time.sleep(7)

    checks = {check["name"]: check["status"] for check in json.loads(user.finish(doctor).out)["checks"]}
    assert (checks["model"], checks["sandbox"], len(model.calls)) == ("ok", "ok", 1)


def test_an_interrupted_attempt_is_shown_as_a_retry_with_its_cost(user, model, cluster):
    model.script = lambda request: Reply(calls=[Call("bash", {"command": "sleep 600"})])
    run = user.json("probe", "--detach", "Look around.")
    wasted = user.until(run, lambda status: status["usd"])["usd"]
    model.script = looking(0)

    with frozen(cluster):
        eventually(lambda: cluster.sql("SELECT 1 FROM attempts WHERE ending IS NULL") == [])

    ended = user.ended(run)
    assert (statuses(ended), ended["retries"]) == ({"ref0": "unverified"}, 1)
    assert ended["repeated_usd"] == pytest.approx(wasted)
    assert ended["usd"] == pytest.approx(model.usd)
    assert "of which repeated" in user.run("status").out
