"""Each gets one message with the fix, before any model is paid."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rsi_cli.demo import TASK
from rsi_core.limits import MAX_SNAPSHOT_BYTES, MAX_TASK_CHARS
from rsi_core.runs.steps import Verdict
from rsi_worker.workspaces.workspace import cannot_run
from tests.hosts.asking import refusal_of


@pytest.fixture(autouse=True)
def _nothing_is_paid(model):
    yield
    assert model.calls == []


def failure(user, *args, **env):
    before = user.tree()
    run = user.json("start", *args, TASK, code=1, **env)
    assert (run["outcome"], user.tree()) == ("failed", before)
    return run["reason"]["message"]


def test_a_missing_pi_is_named_with_how_to_install_it(user):
    assert "npm install -g" in failure(user, PI_RSI_PI_BIN="/no/such/pi")


def test_an_unknown_model_is_named_with_the_nearest_one(user):
    message = failure(user, "--model", "local/modle")

    assert '"local/modle"' in message
    assert "local/model" in message


def test_a_user_without_any_model_is_told_to_log_in(user):
    user.models()

    assert "/login" in refusal_of(user)


def test_a_models_file_that_pi_rejects_is_named_with_the_cause(user, model):
    user.models(local=model.provider(cost={"input": 1}))

    assert f"pi cannot use {user.agent}/models.json" in (message := refusal_of(user))
    assert "cost.output" in message


def test_a_verifier_that_cannot_run_ends_the_run(user):
    user.settings(verifier="no-such-program")

    assert "The verifier `no-such-program` cannot run" in failure(user)


@pytest.mark.parametrize("verifier", ["python3 -m no_such_runner", "make no-such-target"])
def test_a_verifier_cannot_run_if_its_runner_lacks_what_it_names(verifier, tmp_path):
    env = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath])}
    done = subprocess.run(
        ["sh", "-c", verifier], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
    )

    assert cannot_run(Verdict(command=verifier, exit_code=done.returncode, output=done.stderr))


def test_a_failed_setup_ends_the_run_with_its_output(user):
    user.settings(setup="echo no registry here; exit 7")

    assert "exit 7" in (message := failure(user))
    assert message.endswith("no registry here")


def test_what_is_wrong_on_its_face_is_refused_and_makes_no_run(user):
    assert "empty" in user.error("start", " ", code=2)
    assert "100,000" in user.error("start", "x" * (MAX_TASK_CHARS + 1), code=2)
    assert "less than or equal to 8" in user.error("start", "--k", 9, TASK, code=2)
    assert "greater than 0" in user.error("start", "--max-usd", 0, TASK, code=2)

    user.settings(budgets={"propose": 500})
    assert "budgets.propose" in user.error("start", TASK, code=2)
    user.write(".pi/settings.json", '{"rsi": {"k": 2')
    assert ".pi/settings.json" in user.error("start", TASK, code=2)
    user.git("checkout", ".pi/settings.json")

    with (user.project / "huge.bin").open("wb") as sparse:
        sparse.truncate(MAX_SNAPSHOT_BYTES + 1)
    assert "huge.bin" in user.error("start", "--force", TASK, code=2)

    shutil.rmtree(user.project / ".git")
    user.git("init")
    assert "no commit" in user.error("start", TASK, code=2)
    assert user.json("runs")["runs"] == []


@pytest.mark.root
@pytest.mark.linux
def test_a_full_disk_fails_the_run_and_it_resumes_once_there_is_room(user, cluster):
    user.settings(verifier=None)
    user.write("data.bin", b"x" * 2_000_000)
    user.commit()
    (attempts,) = (cluster.home / "worker/attempts").iterdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", attempts], check=True)
    try:
        assert "disk is full" in failure(user, "--fake")
    finally:
        subprocess.run(["umount", "--lazy", attempts], check=True)

    assert user.json("resume")["outcome"] == "pending"
