"""Caps, stop, resume, locks and retention."""

import signal

import psutil
import pytest

from rsi_cli.demo import TASK
from tests.support.scripts import never_stopping, running_commands
from tests.support.users import alive, eventually, running, statuses


def sleepers(cluster, count):
    """Everything that the worker has started, once `count` of them are the script's sleeps."""
    worker = cluster.process("worker")

    def started():
        family = worker.children(recursive=True)
        try:
            return sum(member.cmdline()[:1] == ["sleep"] for member in family) == count and family
        except psutil.NoSuchProcess:
            return None

    return eventually(started)


def test_stop_leaves_no_process_of_the_run_alive(user, model, cluster):
    model.script = running_commands("nohup sleep 601 >/dev/null 2>&1 & setsid sleep 602 & sleep 603")
    user.json("probe", "--detach", "--k", 2, TASK)
    family = sleepers(cluster, 6)

    run = user.json("stop")

    eventually(lambda: not any(map(alive, family)), seconds=3)
    assert (run["outcome"], run["next"]) == ("aborted", f"rsi resume {run['run']}")
    assert user.json("status")["usd"] == pytest.approx(model.usd, abs=1e-6)


def test_ctrl_c_stops_the_run_and_resume_repeats_no_finished_step(user):
    child = user.spawn("start", "--json", "--fake", "tidy up", PI_RSI_FAKE_SECONDS="1")
    run = eventually(lambda: user.json("runs")["runs"])[0]
    user.until(run, lambda status: status["proposals"] == 2 and running(status))

    child.send_signal(signal.SIGINT)

    assert user.finish(child).code == 1
    stopped = user.json("status")
    assert stopped["outcome"] == "aborted"
    finished = {step["name"] for step in stopped["steps"] if step["state"] == "done"}
    assert {"snapshot", "probe:ref0", "propose:inv0"} <= finished

    resumed = user.json("resume")

    assert (resumed["outcome"], resumed["rollouts"], resumed["retries"]) == ("pending", 4, 0)
    assert {step["attempts"] for step in resumed["steps"] if step["name"] in finished} == {1}
    assert "nothing to resume" in user.error("resume", code=3)


def test_the_dollar_cap_ends_a_probe_that_never_stops(user, model):
    model.script = never_stopping(output_tokens=1000)

    run = user.json("probe", TASK, code=1, PI_RSI_MAX_USD="0.1")

    assert (run["outcome"], run["probes"]) == ("aborted_budget", [])
    assert run["caps"]["maxUsd"] == {"value": 0.1, "source": "PI_RSI_MAX_USD"}
    assert 0.05 < model.usd <= 0.1
    assert "--max-usd" in user.error("resume", code=2)

    model.script = running_commands()
    resumed = user.json("resume", "--max-usd", 1)

    assert (resumed["outcome"], statuses(resumed)) == ("probed", {"ref0": "failed"})
    assert resumed["usd"] > run["usd"]


def test_the_time_cap_counts_work_and_leaves_setup_out(user):
    user.settings(setup="sleep 4")

    run = user.json("probe", "--fake", "--max-minutes", 0.05, "tidy up", code=1, PI_RSI_FAKE_SECONDS="600")

    assert run["outcome"] == "aborted_timeout"
    assert [(step["name"], step["state"]) for step in run["steps"]] == [
        ("snapshot", "done"),
        ("probe:ref0", "held"),
    ]


def test_a_second_run_is_refused_with_the_locks_holder_or_waits_in_line(user):
    first = user.json("probe", "--fake", "--detach", "tidy up", PI_RSI_FAKE_SECONDS="600")

    message = user.error("start", "--fake", "tidy up", code=3)
    second = user.json("probe", "--fake", "--detach", "--queue", "tidy up")

    assert f"run {first['run']}" in message
    assert f"{first['user']} has held it since" in message
    assert (second["state"], second["steps"]) == ("queued", [])
    assert "lock" in second["waiting"]
    assert user.json("stop")["run"] == first["run"]
    assert user.ended(second)["outcome"] == "probed"


def test_keep_runs_prunes_old_evidence_but_never_a_pending_run(user):
    user.settings(keepRuns=1)
    pending = user.json("start", "--fake", "tidy up")
    old, new = (user.json("probe", "--fake", "tidy up") for _ in range(2))

    assert "pruned" in user.error("show", old["run"], "ref0", code=2)
    assert statuses(user.json("status", old["run"])) == {"ref0": "failed"}
    assert "### Probe ref0" in user.show(new, "ref0")
    assert "### Probe ref0" in user.show(pending, "ref0")
    assert new["comparison"]["run"] == old["run"]
