"""Redis only hints at work, so nothing that happens to it loses or repeats a step."""

import signal

import redis

from rsi_api.dispatch import WAKE_TASK, celery_app
from tests.faults.scenes import ENDLESS, agents, attempts, die, ended, logged, renewed
from tests.support.users import alive, eventually


def test_eight_steps_fill_eight_slots_and_no_repeated_or_broken_message_starts_or_ends_an_agent(
    shared, submitter
):
    worker = shared.worker(slots=9, **ENDLESS)
    run = submitter.submit(settings={"k": 8, "maxParallel": 9})
    # celery/celery#6500
    eight = agents(worker, 8)

    # celery/celery#5935. The ninth slot is free to take a step twice.
    with celery_app(shared.redis_url) as app, redis.Redis.from_url(shared.redis_url) as store:
        for _ in range(30):
            app.send_task(WAKE_TASK, queue="probe")
        eventually(lambda: store.llen("probe") == 0)
        store.lpush("probe", "not a message", "{}", "[]", "null", '{"properties": 1}', b"\xff")
        app.send_task(WAKE_TASK, queue="probe")
        eventually(lambda: store.llen("probe") == 0)
    renewed(shared)

    assert set(agents(worker, 8)) == set(eight)
    assert [attempts(shared, run, f"probe:ref{i}") for i in range(8)] == [[None]] * 8
    later = submitter.submit()
    agents(worker, 9)
    for each in (run, later):
        submitter.client.post(f"/runs/{each['run']}/stop")
    worker.send(signal.SIGTERM)
    assert worker.child.wait(60) == 0


def test_a_worker_that_redis_refuses_finishes_its_steps_and_exits(shared, submitter):
    worker = shared.worker(**ENDLESS)
    run = submitter.submit()
    (agent,) = agents(worker)

    with redis.Redis.from_url(shared.redis_url) as store:
        store.set("probe", "not a list")
        try:
            eventually(lambda: any("consumer has failed" in line["message"] for line in logged(worker)))
        finally:
            store.delete("probe")
    renewed(shared)

    assert alive(agent)
    submitter.client.post(f"/runs/{run['run']}/stop")
    assert worker.child.wait(60) == 1


def test_every_run_finishes_once_while_redis_is_frozen_flushed_and_killed_again_and_again(shared, submitter):
    worker = shared.worker(PI_RSI_FAKE_SECONDS="1").ready()

    # celery/celery#4296. Redis stays frozen until the run has ended, so nothing can have waited for it.
    shared.redis.send(signal.SIGSTOP)
    try:
        runs = [ended(submitter, submitter.submit())]
    finally:
        shared.redis.send(signal.SIGCONT)

    # celery/kombu#1063 and apache/airflow#63580
    runs += [submitter.submit() for _ in range(2)]
    kills = 0
    while kills < 3 or any(submitter.status(run)["state"] != "done" for run in runs):
        with redis.Redis.from_url(shared.redis_url) as store:
            store.flushall()
        renewed(shared)
        shared.redis.kill()
        shared.redis.start().ready()
        kills += 1

    for run in runs:
        assert submitter.status(run)["outcome"] == "probed"
        assert attempts(shared, run, "snapshot") == attempts(shared, run, "probe:ref0") == ["done"]
    assert worker.child.poll() is None


def test_sigquit_puts_the_steps_back_and_waits_for_no_frozen_redis(shared, submitter):
    worker = shared.worker(**ENDLESS)
    run = submitter.submit()
    agent = agents(worker)

    shared.redis.send(signal.SIGSTOP)
    try:
        worker.send(signal.SIGQUIT)
        assert worker.child.wait(60) == 0
    finally:
        shared.redis.send(signal.SIGCONT)

    die(agent)
    assert attempts(shared, run, "probe:ref0") == ["released"]
