"""`rsi doctor` names each fault with its fix."""

import socket
import time

from rsi_cli.demo.messages import Reply
from tests.gateway.scenes import frozen
from tests.support.users import eventually


def findings(user, *args, code, **env):
    report = user.json("doctor", *args, code=code, **env)
    assert report["ok"] == (code == 0)
    return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}


def test_a_sound_set_up_passes_every_check_for_the_price_of_one_call_even_if_its_worker_pauses(user):
    user.settings(verifier="test -e installed", setup="touch installed")
    user.model.script = lambda request: Reply("Ready.", delay=2)
    before, doctor = user.tree(), user.spawn("doctor")
    eventually(lambda: user.model.calls)
    with frozen(user.cluster):
        time.sleep(7)

    done = user.finish(doctor)
    *checks, last = done.out.splitlines()
    names = ["git", "settings", "cluster", "project", "pi", "model", "sandbox", "verifier"]
    assert [line.split()[:2] for line in checks] == [["ok", name] for name in names]
    assert (done.code, last) == (0, "next: rsi evolve --max-usd DOLLARS")
    assert len(user.model.calls) == 1
    assert user.tree() == before


def test_warnings_fail_nothing_and_no_call_spares_the_model(user):
    user.settings(verifier=None)
    user.write("shipping.py", "uncommitted")
    user.write(user.agent / "extensions/rsi.js", "// Written by `rsi init` long ago.\n")
    user.write(user.agent / "skills/rsi/SKILL.md", "<!-- `rsi init` wrote this file, and renews it. -->\n")
    found = findings(user, "--no-call", code=0)
    fixes = {"project": "Commit or stash", **dict.fromkeys(("verifier", "/rsi", "skill"), "rsi init")}
    for name, fix in fixes.items():
        assert found[name].startswith("warning: ")
        assert fix in found[name]
    assert user.model.calls == []


def test_the_home_folder_fails_the_check_of_the_project_once(user):
    user.cwd = user.env["HOME"]
    checks = user.json("doctor", "--host", "pi", code=1)["checks"]
    assert [each["status"] for each in checks if each["name"] == "project"] == ["failed"]


def test_a_verifier_that_finds_no_tests_draws_a_warning_although_it_exits_0(user):
    user.settings(verifier="python3 -m unittest; true")
    said = findings(user, "--no-call", code=0)["verifier"]
    assert said.startswith("warning: ")
    assert "it finds no tests: Ran 0 tests" in said


def test_each_failure_comes_with_its_fix(user, tmp_path):
    def assert_fixes(fixes, **env):
        failed = {
            name: said for name, said in findings(user, code=1, **env).items() if "failed: " in said[:8]
        }
        assert failed.keys() == fixes.keys()
        for name, fix in fixes.items():
            assert fix in failed[name]

    assert_fixes({"git": "Install"}, PATH=str(tmp_path))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert_fixes({"cluster": "Check RSI_URL"}, RSI_URL=f"http://127.0.0.1:{reserved.getsockname()[1]}")

    user.settings(verifier="no-such-program")
    assert_fixes({"pi": "npm install -g", "verifier": '"verifier"'}, PI_RSI_PI_BIN=str(tmp_path / "pi"))

    user.settings(verifier="true", setup="false", solverModel="local/modle", editorModel="local/modle")
    assert_fixes({"model": "The nearest that it has: local/model", "verifier": 'Fix "setup"'})

    user.settings(setup=None, solverModel=None, editorModel=None)
    user.model.key = "another"
    assert_fixes({"model": "Check its key"})

    user.settings(verifer="true")
    assert_fixes({"settings": 'The nearest valid one is "verifier"'})
