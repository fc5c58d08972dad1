"""Doctor, a trial, a batch and the demo on Claude Code and Codex. Other folders test these on pi."""

import json

import pytest

import rsi_hosts
from rsi_cli.demo import TASK, VERIFIER
from rsi_core.settings.places import SUITE
from rsi_core.text import dollars
from rsi_core.trials import suite
from tests.bulk.fleet import bulk, by_name, listed
from tests.support.hosts import CodexUser
from tests.support.scripts import running_commands

on_each = pytest.mark.parametrize("anyone", ["claude", "codex"], indirect=True)


@on_each
def test_doctor_passes_a_sound_set_up_and_says_what_its_one_call_cost(anyone, model):
    anyone.settings(verifier="true")

    checks = {check["name"]: check for check in anyone.json("doctor")["checks"]}

    assert {check["status"] for check in checks.values()} == {"ok"}
    assert anyone.host in checks
    assert len(model.calls) == 1
    assert checks["model"]["detail"].endswith(
        f"{anyone.model_id} answered one short call, for {dollars(model.usd)}"
    )


@on_each
def test_a_trial_gives_each_side_its_own_harness(anyone, model):
    user, layout = anyone, rsi_hosts.layout_of(anyone.host)
    user.write(SUITE, suite.render([suite.Task(id="bands", prompt=TASK, check=VERIFIER)]))
    user.commit()
    steps = "Before you finish, run `python3 scripts/build_prices.py`."
    skill = f"---\nname: finish\ndescription: Use before you finish.\n---\n\n{steps}\n"
    user.write(f"{layout.skills}/finish/SKILL.md", skill)

    run = user.json("trial", "--against", "HEAD", "--max-rollouts", 2)

    assert (run["host"], run["trial"]["pass_rate"]) == (user.host, {"baseline": 0, "candidate": 1})
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)


def test_a_batch_runs_each_repository_on_its_own_host(claude_user, codex_path, cluster, model, tmp_path):
    user, other = claude_user, CodexUser(cluster, model, tmp_path / "other", codex_path)
    user.env = (
        other.env | user.env | {"PATH": f"{user.env['PATH']}:{codex_path}", "CODEX_HOME": str(other.agent)}
    )
    for someone in (user, other):
        someone.settings(verifier="test -e done")
        someone.commit()
        someone.git("clone", "--bare", someone.project, tmp_path / someone.host)
    model.script = running_commands("touch done")

    batch = bulk(
        user, "probe", "--max-usd", 2, listed(user, tmp_path / "claude", tmp_path / "codex"), "Finish."
    )

    report = bulk(user, "report", batch["batch"])
    assert by_name(report, "result") == {"claude": "passed", "codex": "passed"}
    assert sum(by_name(report, "usd").values()) == pytest.approx(model.usd)
    assert {call.request.model for call in model.calls} == {user.model_id, other.model_id}


def test_the_demo_fetches_its_host_and_leaves_the_users_own_model_alone(claude_user, model, tmp_path):
    """`codex_user` is set up as the demo sets Codex up, so the contract's loop covers that host."""
    user, layout = claude_user, rsi_hosts.layout_of(claude_user.host)
    missing = {rsi_hosts.get(user.host).install.variable: "/no/such/program"}

    done = user.run("demo", "--loop", "--host", user.host, "--json", TMPDIR=str(tmp_path), **missing)

    assert done.code == 0, done
    run = json.loads(done.out)
    assert (run["host"], run["outcome"], run["benefits"]["final0"]["shown"]) == (user.host, "pending", True)
    assert f"{user.host}, the cluster and the verifier are real" in done.err
    assert len(list(tmp_path.glob(f"rsi-demo-*/parcels/{layout.default_rules}"))) == 1
    assert (model.calls, run["usd"] > 0) == ([], True)
