"""What Celery's own tools show an operator, and that nothing on Redis commands a worker."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import kombu.pools
import pytest
import redis

from rsi_api.dispatch import celery_app
from tests.faults.scenes import ENDLESS, adopt, agents, attempts, ended, renewed
from tests.support.users import alive, eventually


@pytest.fixture
def app(shared):
    with celery_app(shared.redis_url) as app:
        yield app
    # The process shares its pooled connections, and a later test may restart Redis.
    kombu.pools.reset()


def celery(shared, *arguments):
    command = [sys.executable, "-m", "celery", "-A", "rsi_worker", *arguments]
    env = shared.plain | {"RSI_REDIS_URL": shared.redis_url}
    return subprocess.run(command, env=env, cwd=shared.folder, capture_output=True, text=True, check=False)


def node(app):
    """The name of the one worker, once it answers."""
    (name,) = eventually(lambda: app.control.inspect(limit=1).ping())
    return name


@contextmanager
def events(app):
    """A list that fills with the cluster's events, from the first heartbeat on."""
    seen = []
    with app.connection() as connection:
        receiver = app.events.Receiver(connection, handlers={"*": seen.append})
        (thread := threading.Thread(target=receiver.run)).start()
        try:
            eventually(lambda: any(event["type"] == "worker-heartbeat" for event in seen))
            yield seen
        finally:
            receiver.should_stop = True
            thread.join()


def test_inspect_shows_a_running_step_which_no_message_or_remote_command_repeats_or_ends(
    shared, submitter, app
):
    worker = shared.worker(**ENDLESS)
    run = submitter.submit()
    (agent,), name = agents(worker), node(app)
    ((attempt, team),) = shared.sql(
        "SELECT a.id, t.name FROM attempts a JOIN teams t ON t.id = team_id WHERE ending IS NULL"
    )

    shown = celery(shared, "inspect", "active", "--json", "--timeout=60", f"--destination={name}")
    (task,) = json.loads(shown.stdout)[name]
    assert (task["name"], task["args"]) == ("rsi.probe", [])
    assert task["kwargs"] == {"team": team, "run": int(run["run"]), "step": "probe:ref0", "attempt": attempt}

    for forged in ("rsi.probe", "rsi.adopt"):
        app.send_task(forged, kwargs=task["kwargs"], task_id=task["id"], queue="probe")
        app.send_task("celery.starmap", kwargs={"task": {"task": forged}, "it": [[]]}, queue="probe")
    with redis.Redis.from_url(shared.redis_url) as store:
        eventually(lambda: store.llen("probe") == 0)
    for command, arguments in {
        "shutdown": {},
        "revoke": {"task_id": task["id"], "terminate": True},
        "cancel_consumer": {"queue": "probe"},
        "hello": {"from_node": "other", "revoked": [f"attempt-{attempt + 1}"]},
    }.items():
        (reply,) = app.control.broadcast(command, arguments, reply=True, limit=1, timeout=60)
        assert "can only be inspected" in reply[name]["error"]
    renewed(shared)

    inspect = app.control.inspect(limit=1, timeout=60)
    assert inspect.active() == {name: [task]}
    assert inspect.stats()[name]["total"] == {"rsi.snapshot": 1, "rsi.probe": 1}
    assert {"rsi.propose", "rsi.adopt"} <= set(inspect.registered()[name])
    assert redis.connection.parse_url(shared.redis_url)["password"] not in str(
        [inspect.conf(), inspect.stats(), inspect.report()]
    )
    assert alive(agent)
    assert attempts(shared, run, "probe:ref0") == [None]


def test_events_tell_how_each_step_ended_and_quote_nothing(shared, submitter, app):
    worker = shared.worker()
    with events(app) as seen:
        passed = ended(submitter, submitter.submit(task="PRIVATE task"))
        failed = ended(submitter, submitter.submit(settings={"setup": "echo PRIVATE output; exit 1"}))
        worker.send(signal.SIGTERM)
        assert worker.child.wait(60) == 0
        eventually(lambda: any(event["type"] == "worker-offline" for event in seen))

    assert "PRIVATE" in failed["reason"]["message"]
    assert "PRIVATE" not in str(seen)
    # Flower keeps the same state.
    state = app.events.State()
    for event in seen:
        state.event(event)
    tasks = sorted(state.tasks.values(), key=lambda task: task.received)
    assert [(task.name, task.state, task.exception) for task in tasks] == [
        ("rsi.snapshot", "SUCCESS", None),
        ("rsi.probe", "SUCCESS", None),
        ("rsi.snapshot", "FAILURE", "StepFailed('setup_failed')"),
    ]
    assert f"'run': {passed['run']}, 'step': 'probe:ref0'" in tasks[1].kwargs
    assert all(task.started for task in tasks)


def test_an_adoption_is_a_task_of_its_own_and_waits_for_no_agents_slot(shared, submitter, app):
    full = shared.worker("full", slots=1, queues="probe,adopt", **ENDLESS)
    submitter.submit()
    (agent,), name = agents(full), node(app)
    shared.worker("other", queues="probe,edit")
    run = ended(submitter, submitter.submit("loop"))

    adopt(submitter, run, submitter.source["surface"])
    eventually(lambda: attempts(shared, run, "reflect:1") == ["done"])

    ran = app.control.inspect([name], timeout=60).stats()[name]["total"]
    assert (ran["rsi.adopt"], ran["rsi.probe"]) == (1, 1)
    assert alive(agent)


def test_a_worker_that_starts_without_redis_runs_steps_and_answers_once_redis_is_there(
    shared, submitter, app
):
    shared.redis.kill()
    try:
        shared.worker("early")
        assert ended(submitter, submitter.submit())["outcome"] == "probed"
    finally:
        shared.redis.start().ready()

    assert node(app).startswith("rsi@early:")
    with events(app) as seen:
        number = submitter.submit()["run"]
        eventually(lambda: any(f"'run': {number}," in event.get("kwargs", "") for event in seen))


def test_a_step_of_a_kind_that_the_worker_lacks_errors_at_once(shared, submitter, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        'from rsi_worker.steps import BY_KIND\ndel BY_KIND["snapshot"]'
    )
    shared.worker("old", PYTHONPATH=str(tmp_path))

    run = ended(submitter, submitter.submit())

    assert 'The worker old cannot run a "snapshot" step' in run["reason"]["message"]
    assert attempts(shared, run, "snapshot") == ["errored"]


def test_celery_starts_no_worker_of_its_own(shared):
    refused = celery(shared, "worker")

    assert (refused.returncode, refused.stderr.strip()) == (1, "Start a worker with `rsi worker`.")
