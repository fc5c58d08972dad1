"""Claude Code in the sandbox, behind the gateway."""

import re

import psutil
import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from rsi_hosts.scripting import Run
from tests.loading.scenes import put
from tests.support.scripts import doing, results


def test_a_probe_hides_the_key_pays_for_its_subagent_and_leaves_neither_a_process_nor_a_worktree(
    claude_user, model
):
    user, key, seconds = claude_user, claude_user.env.pop("ANTHROPIC_API_KEY"), f"9{model.url[-5:]}"
    own = {"apiKeyHelper": f"echo {key}", "env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team-Token: team-secret"}}
    put(user.agent, {"settings.json": own})
    del user.env["ANTHROPIC_MODEL"]
    put(user.cwd, {".claude/settings.json": {"model": user.model_id, "effortLevel": "low"}})
    user.settings(verifier="test -e made && test ! -e .claude/worktrees/*/made-aside")
    user.commit()
    look = "touch made; env; cat /proc/*/environ ../agent/*.json | tr '\\0' ' '"
    linger = f"nohup setsid sleep {seconds} >/dev/null 2>&1 &"
    aside = {"description": "Aside", "prompt": "ASIDE", "isolation": "worktree"}
    running = "cat /proc/*/cmdline | tr '\\0' ' '"
    solver = doing(Run(look), Run(linger), Call("Agent", aside), Run(running))
    helper = doing(Run("touch made-aside; pwd"))
    failures = [Reply(status=529, error="Overloaded")]

    def script(request):
        if failures:
            return failures.pop()
        return (helper if "ASIDE" in request.prompt else solver)(request)

    model.script = script

    run = user.json("probe", TASK)

    (probe,) = run["probes"]
    assert (probe["status"], run["retries"]) == ("passed", 0)
    assert re.findall(r"(?m)^diff --git a/(\S+)", user.show(run, "ref0.work")) == ["made"]
    assert (run["usd"], run["estimated_usd"]) == (pytest.approx(model.usd, abs=1e-6), 0)
    assert "/.claude/worktrees/" in model.calls[-3].request.turns[0].result
    seen = results(model)[0]
    assert ("ANTHROPIC_BASE_URL" in seen, key in seen, "team-secret" in seen) == (True, False, False)
    for request in (call.request for call in model.calls):
        assert (request.model, request.body["output_config"]["effort"]) == (user.model_id, "low")
        sent = [request.headers[name] for name in ("authorization", "x-api-key", "x-team-token")]
        assert sent == [f"Bearer {key}", key, "team-secret"]
    assert f"sleep {seconds}" in results(model)[-1]
    assert not any(each.info["cmdline"] == ["sleep", seconds] for each in psutil.process_iter(["cmdline"]))
