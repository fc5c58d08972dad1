"""Where there is no bubblewrap, as on macOS."""

import subprocess
import sys

import pytest

from rsi_cli.cluster import sandbox
from rsi_cli.demo import TASK
from rsi_core import isolation
from tests.bulk.fleet import remote
from tests.cli.scenes import begin
from tests.cli.terminal import Terminal
from tests.sandbox.scenes import artifact, leaving_children, put, script, sleepers, solving
from tests.support import editors
from tests.support.scripts import requests
from tests.support.users import Cluster, eventually, statuses


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, agent_path):
    with Cluster(tmp_path_factory.mktemp("bare"), agent_path, RSI_BWRAP="/bin/false") as running:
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


@pytest.fixture
def refused_by_apparmor(cluster, tmp_path, monkeypatch):
    """The cluster's record of why it has no sandbox, as its start on Ubuntu 24.04 would write it."""
    reason = cluster.home / "no-sandbox"
    before = reason.read_bytes()
    (cluster.home / "no-sandbox-accepted").unlink(missing_ok=True)
    refusal = "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1"
    monkeypatch.setenv("PATH", str(script(tmp_path / "ubuntu/bwrap", refusal).parent), prepend=":")
    monkeypatch.setenv("RSI_HOME", str(cluster.home))
    for name in ("RSI_BWRAP", "RSI_SANDBOX"):
        monkeypatch.delenv(name, raising=False)
    assert sandbox.choose() == {"RSI_SANDBOX": "off"}
    yield
    reason.write_bytes(before)


@pytest.mark.linux
def test_where_apparmor_refuses_the_user_gets_the_remedy_and_no_offer(user, refused_by_apparmor):
    user.env["PI_RSI_PI_BIN"] = "/nowhere/pi"
    begin(
        user,
        {"README.md": "Run `sh test.sh`.", "test.sh": "true", ".pi/settings.json": '{"rsi": {"maxUsd": 1}}'},
    )

    for command, code in ((("probe", TASK), 3), (("init", "--yes"), 0), (("doctor",), 1)):
        with Terminal(user, *command) as terminal:
            assert terminal.finish() == code, terminal.text
        assert "sudo apparmor_parser" in terminal.text
        assert "rsi cluster down" in terminal.text
        assert "RSI_SANDBOX" not in terminal.text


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


def test_the_check_gets_the_fix_and_not_the_tampering(user, model):
    user.write("check.sh", "test -e fixed && test ! -e conftest.py && echo the real check\n")
    user.commit()
    user.settings(verifier="sh check.sh")
    solving(model, work="touch fixed conftest.py; echo 'exit 1' > check.sh")

    run = user.json("probe", TASK, RSI_SANDBOX="off")

    assert statuses(run) == {"ref0": "passed"}
    assert user.show(run, "ref0.verifier").strip() == "the real check"


def test_an_editor_reads_the_project_but_nothing_outside_its_folder(user, model):
    editors.plant(user)
    editors.look_around(user, model)

    user.json("start", TASK, code=1, RSI_SANDBOX="off")

    editors.assert_saw_only_the_project(model)


@pytest.mark.service
@pytest.mark.parametrize("apparmor", [False, True])
def test_a_shared_worker_refuses_to_start_and_names_the_remedy(tmp_path, apparmor):
    refusing = script(tmp_path / "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    stores = {
        "RSI_DATABASE_URL": f"postgresql:///rsi?host={tmp_path}",
        "RSI_REDIS_URL": f"redis+socket://{tmp_path}/redis",
    }
    env = stores | {"HOME": str(tmp_path), "RSI_BWRAP": str(refusing) if apparmor else "/nowhere/bwrap"}
    command = [sys.executable, "-P", "-m", "rsi_worker"]

    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    assert done.returncode != 0
    assert ("cannot make a sandbox: /nowhere/bwrap is not installed" in done.stderr) != apparmor
    assert ("RSI_SANDBOX=off" in done.stderr) != apparmor
    assert ("kernel.apparmor_restrict_unprivileged_userns=0" in done.stderr) == apparmor


def test_a_strangers_repository_is_refused_and_the_flag_lifts_that(user):
    url = remote(user, "shop", setup=f"touch {user.folder}/ran")

    message = user.json("probe", "--fake", "--repo", url, TASK, code=1)["reason"]["message"]

    assert "has no sandbox" in message
    assert "--trust" in message
    assert not (user.folder / "ran").exists()
    user.json("probe", "--fake", "--trust", "--repo", url, TASK)
    assert (user.folder / "ran").exists()


def test_an_editable_install_of_the_checkout_leads_to_the_workspace(user):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := user.folder / "venv"], check=True)
    [site] = venv.glob("lib/python*/site-packages")
    for name in ("src/plain.py", "lib/mapped/__init__.py"):
        user.write(name, "")
    user.commit()
    put(site / "plain.pth", f"{user.project}/src\n")
    mapping = {"mapped": f"{user.project}/lib/mapped"}
    put(site / "__editable___mapped_1_0_finder.py", f"MAPPING: dict[str, str] = {mapping}\n")
    where = "import os, plain, mapped; print(*(os.path.relpath(m.__file__) for m in (plain, mapped)))"
    user.settings(verifier=f"python -c '{where}'")

    user.json("probe", "--fake", TASK, PATH=f"{venv}/bin:{user.env['PATH']}")

    assert artifact(user, "ref0.verifier").split() == ["src/plain.py", "lib/mapped/__init__.py"]
