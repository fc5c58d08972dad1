"""Where there is no bubblewrap, as on macOS."""

import subprocess
import sys

import pytest

from rsi_cli.demo import TASK
from rsi_core import isolation
from tests.cli.terminal import Terminal
from tests.sandbox.scenes import leaving_children, sleepers, solving
from tests.support import editors
from tests.support.scripts import requests
from tests.support.users import Cluster, eventually


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, agent_path):
    with Cluster(tmp_path_factory.mktemp("bare"), agent_path, RSI_BWRAP="/nowhere/bwrap") as running:
        yield running


def test_the_user_is_asked_once_and_only_on_a_terminal(user):
    # Without pi, the runs that are let through end at once.
    user.env["PI_RSI_PI_BIN"] = "/nowhere/pi"
    probe = ("probe", "--detach", TASK)
    assert "RSI_SANDBOX=off" in user.error(*probe, code=3)

    for answer, accepted in (("n", False), ("y", True)):
        with Terminal(user, *probe) as terminal:
            terminal.expect("without a sandbox, now and from now on")
            terminal.type(f"{answer}\n")
            assert (terminal.finish() == 0) == accepted, terminal.text
    user.run("stop")

    assert user.run(*probe).code == 0


def test_a_probe_says_so_gets_no_parents_rules_and_leaves_no_process_when_stopped(user, model, mark):
    (user.cluster.home / "no-sandbox-accepted").unlink(missing_ok=True)
    solving(model, hang=f"{leaving_children(mark)} sleep {mark}")
    run = user.json("probe", "--detach", TASK, RSI_SANDBOX="off")
    eventually(lambda: len(sleepers(mark)) == 4)

    stopped = user.run("stop", run["run"])

    assert stopped.code == 0
    eventually(lambda: not sleepers(mark))
    assert isolation.WITHOUT in str(user.ended(run))
    system = requests(model)[0].system
    assert (user.project / "AGENTS.md").read_text().strip() in system
    assert "PARENT-FOLDER-RULE" not in system


def test_an_editor_reads_the_project_but_nothing_outside_its_folder(user, model):
    editors.plant(user)
    editors.look_around(user, model)

    user.json("start", TASK, RSI_SANDBOX="off")

    editors.assert_saw_only_the_project(model)


@pytest.mark.service
def test_a_shared_worker_refuses_to_start_and_names_the_setting_that_allows_it(tmp_path):
    stores = {
        "RSI_DATABASE_URL": f"postgresql:///rsi?host={tmp_path}",
        "RSI_REDIS_URL": f"redis+socket://{tmp_path}/redis",
    }
    env = stores | {"HOME": str(tmp_path), "RSI_BWRAP": "/nowhere/bwrap"}
    command = [sys.executable, "-P", "-m", "rsi_worker"]

    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    assert done.returncode != 0
    assert "cannot make a sandbox: /nowhere/bwrap is not installed" in done.stderr
    assert "RSI_SANDBOX=off" in done.stderr
