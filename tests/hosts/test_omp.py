"""Runs on real oh-my-pi, whose model is scripted. omp is slow to start, so each test asks much of one run."""

import re

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from rsi_cli.demo.script import respond
from rsi_cli.demo.solver import BUG, FIX
from tests.support.scripts import mission, requests
from tests.support.users import statuses

REBUILD = "python3 scripts/build_prices.py"
SKILL = "finish-a-change"


def skill(description):
    return f"---\ndescription: {description}\n---\n\nDo it.\n"


def in_turn(request, calls):
    return Reply(calls=[calls[done]]) if (done := len(request.turns)) < len(calls) else Reply("Done.")


def patch(listing):
    """omp's `edit` takes a patch, which quotes the tag and the line numbers that `read` has shown."""
    tag = listing.partition("\n")[0]
    number, line = re.search(rf"^(\d+):(.*{BUG})", listing, re.M).groups()
    return Call("edit", {"input": f"{tag}\nPUT {number}.={number}:\n+{line.replace(BUG, FIX)}"})


def learner(request):
    """It fixes the bug, and rebuilds the prices only if it is shown the skill that the demo's editors write."""
    if mission(request) in ("propose INV", "propose DOM"):
        return Reply("<edits></edits>")
    if mission(request):
        return Reply(respond(request).text.replace(".pi/", ".omp/"))
    if not request.turns:
        return Reply(calls=[Call("read", {"path": "shipping.py"})])
    calls = [None, patch(request.turns[0].result)]
    if "Use before you finish" in request.system:
        calls += [Call("read", {"path": f"skill://{SKILL}"}), Call("bash", {"command": REBUILD})]
    return in_turn(request, calls)


def test_a_loop_turns_a_failing_probe_into_a_passing_one_and_sees_nothing_of_the_users(omp_user, model):
    user, model.script = omp_user, learner
    for rules in (user.home / "AGENTS.md", user.agent / "AGENTS.md", user.agent / "RULES.md"):
        rules.write_text("OUTSIDE-RULE\n")
    user.write(".claude/skills/other/SKILL.md", skill("FOR-ANOTHER-AGENT"))
    user.write(".cursor/rules/other.mdc", "---\nalwaysApply: true\n---\nFOR-AN-EDITOR\n")
    user.commit()
    own_rule = (user.project / "AGENTS.md").read_text().splitlines()[-1]

    run = user.json("start", TASK)

    assert (run["outcome"], run["selected"]) == ("pending", "final0")
    assert (statuses(run)["ref0"], statuses(run)["final0"]) == ("failed", "passed")
    assert (run["usd"], run["estimated_usd"]) == (pytest.approx(model.usd, abs=1e-6), 0)
    assert f"+++ b/.omp/skills/{SKILL}/SKILL.md" in user.run("diff").out
    digest = user.show(run, "final0")
    assert f"Skills loaded: {SKILL}" in digest
    assert "Rework: none" in digest

    for solver in requests(model):
        assert own_rule in solver.system
        assert "FOR-ANOTHER-AGENT" in solver.system
        assert "FOR-AN-EDITOR" in solver.system
    for editor in [*requests(model, "propose INV"), *requests(model, "compose")]:
        assert own_rule not in editor.system
        assert set(editor.tools) == {"read", "grep", "glob"}
    for call in model.calls:
        assert not re.search("OUTSIDE-RULE|PARENT-FOLDER-RULE", str(call.request.body))


def test_a_probe_is_sealed_waits_out_a_rate_limit_and_pays_for_its_subagent_once(omp_user, model):
    user = omp_user
    user.write(".omp/agents/counter.md", "---\nname: counter\ndescription: Counts.\n---\n\nSUBAGENT-ORDERS\n")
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


def test_doctor_says_how_to_get_omp_and_a_refused_key_is_no_evidence(omp_user, model):
    report = omp_user.json("doctor", code=1, PI_RSI_OMP_BIN="/no/such/omp")
    (failed,) = [check for check in report["checks"] if check["status"] == "failed"]
    assert failed["name"] == "omp"
    assert "PI_RSI_OMP_BIN names /no/such/omp" in failed["detail"]

    model.key = "another"
    run = omp_user.json("probe", TASK, code=1)

    assert statuses(run) == {"ref0": "errored"}
    assert "Check its key" in run["reason"]["message"]
    assert len(model.calls) == 1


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
