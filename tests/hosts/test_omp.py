"""Runs on real oh-my-pi, whose model is scripted. omp is slow to start, so each test asks much of one run."""

import re

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from tests.hosts.scripts import in_turn
from tests.loading.scenes import put, skill

PLUGIN = ".omp/plugins/node_modules/kit"
# A plugin, and another agent's skill. omp loads both, and git ignores both.
IGNORED = {
    ".omp/plugins/package.json": {"dependencies": {"kit": "1.0.0"}},
    f"{PLUGIN}/package.json": {"name": "kit", "version": "1.0.0", "omp": {}},
    f"{PLUGIN}/skills/npm/SKILL.md": skill("npm", "MARK-npm"),
    ".claude/skills/named/SKILL.md": skill("named", "MARK-named"),
    ".gitignore": ".claude\n.omp/plugins\n",
}


def test_a_probe_is_sealed_gets_ignored_plugins_waits_out_a_rate_limit_and_pays_for_its_subagent_once(
    omp_user, model
):
    user = omp_user
    user.write(".omp/agents/counter.md", "---\nname: counter\ndescription: Counts.\n---\n\nSUBAGENT-ORDERS\n")
    put(user.cwd, IGNORED)
    user.commit()
    task = "/review @shipping.py --help 修复"
    calls = [
        Call(
            "bash",
            {"command": "env; cat $PI_CODING_AGENT_DIR/*.yml; echo; tail -n +3 /proc/net/dev | cut -d: -f1"},
        ),
        Call(
            "task", {"context": "Prices.", "tasks": [{"name": "Count", "agent": "counter", "task": "Count."}]}
        ),
        Call("edit", {"input": "[check.py#0000]\nPUT 1.=1:\n+pass"}),
        Call("bash", {"command": "exit 3"}),
        Call("bash", {"command": "exit 3"}),
    ]
    answer = [Call("yield", {"data": "Three."})]

    def script(request):
        if not model.calls:
            return Reply(status=429, error="Slow down.", headers={"Retry-After": "1"})
        return in_turn(request, answer if "SUBAGENT-ORDERS" in request.system else calls)

    model.script = script

    run = user.json("probe", "--", task, DEPLOY_TOKEN="hunter2-hunter2")

    last = model.calls[-1].request
    assert last.prompt.endswith(f"Task:\n{task}")
    assert set(re.findall(r"MARK-\w+", last.system)) == {"MARK-npm", "MARK-named"}
    surroundings, report = last.turns[0].result, last.turns[1].result
    assert "RSI_PROBE=1" in surroundings
    assert not any(secret in surroundings for secret in ("hunter2", model.key, "--preload"))
    assert re.findall(r"^ +(\w+)$", surroundings, re.M) == ["lo"]
    assert "Three." in report
    # omp would try again in silence.
    assert "limits the rate of calls" in " ".join(run["notes"])
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)
    assert (run["probes"][0]["tool_calls"], run["probes"][0]["tool_errors"]) == (5, 3)
    digest = user.show(run, "ref0")
    assert "step 3, edit `check.py`" in digest
    assert "steps 4, 5, bash `exit 3`: exit 3" in digest


def test_omp_is_not_started_where_it_would_move_the_settings_of_pi_aside(omp_user):
    (omp_user.agent / "config.yml").unlink()
    (omp_user.agent / "settings.json").write_text('{"defaultModel": "model"}')

    run = omp_user.json("probe", TASK, code=1)

    assert "write {} into" in run["reason"]["message"]
    assert (omp_user.agent / "settings.json").exists()


def test_the_fake_agent_edits_the_files_that_omp_loads(omp_user):
    omp_user.write(".omp/AGENTS.md", "Be brief.\n")
    omp_user.commit()

    run = omp_user.json("start", "--fake", "--yes", TASK)

    assert (run["outcome"], run["fallbacks"]) == ("adopted", 0)
    changed = omp_user.git("status", "--porcelain", "--untracked-files=all").split()[1::2]
    assert changed == [".omp/AGENTS.md", ".omp/skills/fake-checklist/SKILL.md"]
