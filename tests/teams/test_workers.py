"""Which worker takes what."""

import signal

from tests.support.users import eventually


def states(shared):
    return {worker["name"]: worker["state"] for worker in shared.admin.get("/admin/workers")["workers"]}


def test_only_a_worker_with_the_connection_takes_a_run_and_on_sigterm_it_finishes_the_step(
    shared, team, turnstile
):
    run = team.submit(fake=None, settings={"solverModel": "other/model", **turnstile.settings("step")})
    # The main worker has passed it over by the time that it has done a later run.
    team.ended(team.submit())
    nobody = "waiting because no worker with pi and other takes the probe queue"
    assert team.status(run)["waiting"] == nobody

    with_json = ["sh", "-c", 'exec "$@" --json', "sh"]
    worker = shared.worker("second", 1, "probe", with_json, RSI_CONNECTIONS="other")
    turnstile.await_holding("step")
    worker.send(signal.SIGTERM)
    eventually(lambda: states(shared).get("second") == "leaving")
    turnstile.open()
    assert worker.child.wait() == 0
    assert '{"worker": "second", "queues": ["probe"], "slots": 1}\n' in worker.log.read_text()
    assert "second" not in states(shared)
    status = team.status(run)
    assert [(step["state"], step["attempts"]) for step in status["steps"]] == [("done", 1), ("ready", 0)]
    assert status["waiting"] == nobody
