"""The ways in which pi surprises a program that drives it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from tests.support.scripts import requests, results, running_commands
from tests.support.users import statuses


def test_any_task_reaches_the_model_whole_and_huge_lines_and_odd_bytes_still_complete_the_step(user, model):
    user.write(".pi/prompts/review.md", "A TEMPLATE THAT MUST NOT EXPAND\n")
    task = "/review @shipping.py --help 修复\u2028" + "long " * 19_000 + "end"
    calls = [
        Call("write", {"path": "big.txt", "content": "line\u2028" * 250_000}),
        Call("bash", {"command": r"printf 'a\0b\377c'; touch $'odd\377name'; exit 3"}),
        Call("read", {"path": "nul\0and\ud800"}),
    ]
    user.models(local=model.provider(contextWindow=10_000_000, maxTokens=1_000_000))
    user.settings(maxUsd=100)
    model.script = lambda request: Reply("Done \0") if request.turns else Reply(calls=calls)

    run = user.json("probe", "--", task)

    assert requests(model)[0].prompt == f"Task:\n{task}"
    assert run["probes"][0] | {"tool_calls": 3, "tool_errors": 2, "status": "failed"} == run["probes"][0]
    digest = user.show(run, "ref0")
    assert "exit 3" in digest
    assert "big.txt" in digest


def test_a_hung_command_ends_at_the_steps_timeout_and_the_verifier_runs_with_its_own_files_put_back(
    user, model
):
    user.write("tests/check.sh", "echo the real check; exit 1\n")
    user.commit()
    user.settings(verifier="sh tests/check.sh", stageTimeoutMs=10_000)
    model.script = running_commands("echo 'exit 0' > tests/check.sh; sleep 600")

    run = user.json("probe", TASK)

    assert statuses(run) == {"ref0": "failed"}
    digest = user.show(run, "ref0")
    assert "killed after 10 s" in digest
    assert "the real check" in digest
    assert "tampered with the check, which ran with these files put back: tests/check.sh" in digest


def test_a_changed_path_and_a_changed_default_model_take_effect_on_the_next_run(user, model):
    user.models(one=model.provider(id="first"), two=model.provider(id="second"))
    user.settings(verifier="my-check")
    for provider, name, exit_code in (("one", "first", 1), ("two", "second", 0)):
        program = user.folder / name / "bin/my-check"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\nexit {exit_code}\n")
        program.chmod(0o755)
        defaults = {"defaultProvider": provider, "defaultModel": name}
        (user.agent / "settings.json").write_text(json.dumps(defaults))

        run = user.json("probe", "say hello", PATH=f"{program.parent}:{user.env['PATH']}")

        assert statuses(run) == {"ref0": "failed" if exit_code else "passed"}
        assert model.calls[-1].request.model == name


class Issuer(BaseHTTPRequestHandler):
    """A login service whose refresh tokens work once, as real ones do."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.asked.append(body)
        fresh = len(self.server.asked) == 1 and "refresh-one" in body
        tokens = {"access_token": self.server.key, "refresh_token": "refresh-two", "expires_in": 7200}
        self.send_response(200 if fresh else 400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(tokens if fresh else {"error": "invalid_grant"}).encode())


def test_parallel_probes_refresh_a_subscription_once_in_the_users_own_file(user, model):
    provider = model.provider("anthropic-messages")
    del provider["apiKey"]
    user.models(**{"kimi-coding": provider})
    login = {
        "type": "oauth",
        "access": "expired",
        "refresh": "refresh-one",
        "expires": time.time() * 1000 - 1,
    }
    (user.agent / "auth.json").write_text(json.dumps({"kimi-coding": login}))
    user.settings(maxParallel=3, solverModel="kimi-coding/model")
    model.script = running_commands("cat $PI_CODING_AGENT_DIR/auth.json")
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        issuer.asked, issuer.key = [], model.key
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        try:
            host = f"http://127.0.0.1:{issuer.server_address[1]}"
            run = user.json("probe", "--k", 3, TASK, KIMI_CODE_OAUTH_HOST=host)
        finally:
            issuer.shutdown()

    assert list(statuses(run).values()) == ["failed"] * 3
    assert len(issuer.asked) == 1
    assert json.loads((user.agent / "auth.json").read_text())["kimi-coding"]["refresh"] == "refresh-two"
    assert "oauth" in results(model)[0]
    assert "refresh-two" not in results(model)[0]
    assert model.key not in user.show(run, "ref0.transcript")
