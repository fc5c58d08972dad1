"""Workers that die, freeze or leave."""

import signal

from tests.faults.scenes import ENDLESS, agents, attempts, die, ended, logged, renewed
from tests.support.users import alive, eventually, statuses

LEASE_SECONDS = 6
SHORT = {"RSI_LEASE_SECONDS": str(LEASE_SECONDS)}


# celery/celery#9082 and celery/celery#1106
def test_a_step_that_kills_each_worker_ends_at_the_attempt_cap_as_an_error(shared, submitter):
    run = submitter.submit()
    while submitter.status(run)["state"] != "done":
        worker = shared.worker(**ENDLESS)
        agents(worker)
        family = worker.family()
        worker.kill()
        die(family)
        # Other tests wait for a lease to run out by itself.
        shared.sql("UPDATE attempts SET lease_until = now() WHERE ending IS NULL")
        eventually(lambda: all(attempts(shared, run, "probe:ref0")), pause=0.5)

    last = submitter.status(run)
    assert (last["outcome"], statuses(last)) == ("failed", {"ref0": "errored"})
    assert "vanished" in last["reason"]["message"]
    assert attempts(shared, run, "probe:ref0").count("lost") == 3
    for service, said in ((worker, "begins"), (shared.api, "vanished")):
        line = [line for line in logged(service) if said in line["message"]][-1]
        assert (str(line["run"]), line["step"]) == (run["run"], "probe:ref0")
        assert {"time", "level", "team", "attempt"} <= line.keys()


# gepa-ai/gepa#453
def test_after_a_kill_and_a_resume_no_finished_probe_runs_again(shared, submitter):
    worker = shared.worker(slots=1, PI_RSI_FAKE_SECONDS="2")
    run = submitter.submit(settings={"k": 2})
    submitter.until(run, statuses)
    agents(worker)

    worker.kill()
    submitter.client.post(f"/runs/{run['run']}/stop")
    submitter.client.post(f"/runs/{run['run']}/resume")
    worker.start()

    assert ended(submitter, run)["outcome"] == "probed"
    assert attempts(shared, run, "snapshot") == attempts(shared, run, "probe:ref0") == ["done"]
    assert attempts(shared, run, "probe:ref1") == ["cancelled", "done"]


# celery/celery#9314
def test_a_drained_worker_keeps_its_leases_and_is_still_drained_after_a_restart(shared, submitter):
    worker = shared.worker("leaving", **ENDLESS, **SHORT)
    first = submitter.submit()
    (agent,) = agents(worker)

    shared.admin.post("/admin/workers/drain", {"name": "leaving"})
    second = submitter.submit()
    renewed(shared)
    worker.send(signal.SIGTERM)
    renewed(shared, beyond=f"{LEASE_SECONDS} s")

    assert alive(agent)
    assert attempts(shared, first, "probe:ref0") == [None]
    submitter.client.post(f"/runs/{first['run']}/stop")
    assert worker.child.wait(60) == 0

    worker.start().ready()
    reported = "SELECT seen_at FROM workers WHERE name = 'leaving'"
    at_start = shared.sql(reported)
    eventually(lambda: shared.sql(reported) != at_start)
    assert attempts(shared, second, "snapshot") == []
    shared.admin.post("/admin/workers/resume", {"name": "leaving"})
    agents(worker)


def test_a_frozen_workers_agent_dies_and_an_outage_of_postgres_uses_up_no_attempt(shared, submitter):
    worker = shared.worker(**ENDLESS, **SHORT)
    run = submitter.submit()
    agent = agents(worker)

    worker.send(signal.SIGSTOP)
    shared.postgres.send(signal.SIGQUIT)
    shared.postgres.child.wait()
    try:
        die(agent)
    finally:
        shared.postgres.start().ready()
    eventually(lambda: attempts(shared, run, "probe:ref0") == ["lost"])
    worker.send(signal.SIGCONT)

    agents(worker)
    assert attempts(shared, run, "probe:ref0") == ["lost", None]
    assert shared.sql("SELECT failures FROM steps WHERE state = 'running'") == [(0,)]
