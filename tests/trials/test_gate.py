"""Trials at the gate, with the fake agent."""

import pytest

from rsi_cli.adoption import gate
from rsi_core.errors import Refused
from tests.trials.scenes import HAS_FAKE_RULE, PATH, add_rule, write_suite

TASK = "tidy the price list"


def test_a_required_trial_holds_for_the_exact_surface_and_nothing_waives_it(user, cluster, tmp_path):
    user.settings(verifier=None, requireBetter=True, maxParallel=4)
    write_suite(user, HAS_FAKE_RULE, ["SUITE-ONE weigh parcels", "Tidy the price lists.", "<b>|ship"])
    before = user.tree()
    refusal = user.error("start", "--fake", "--yes", "--force", "--domain", tmp_path.name, TASK, code=3)
    assert "none has tried exactly these files" in refusal
    run = user.json("status")

    client = cluster.client()
    review = gate.wait(client, run["run"], "review:1")["review"]
    assert "not tried on held-out tasks" in review["evidence"]
    step = client.post(f"/runs/{run['run']}/approvals", {"review": "review:1", "files": review["files"]})
    with pytest.raises(Refused, match="requires that a trial"):
        gate.wait(client, run["run"], step["name"])
    assert user.tree() == before

    done = user.run("trial", "--fake", "--markdown", "--seed", 5, "--max-rollouts", 60)
    assert done.out.startswith("### Harness trial (fake agent): better\n")
    assert "30 pairs detect a gain of" in done.err
    trial = user.json("status")["trial"]
    assert (trial["seed"], trial["left_out"], trial["rollouts"] < 20) == (5, ["t1"], True)

    rules = (user.cwd / "AGENTS.md").read_text()
    add_rule(user, "An edit since the trial.")
    assert "none has tried" in user.error("adopt", "--yes", "--force", code=3)
    user.write("AGENTS.md", rules)
    adopted = user.json("adopt", "--yes")
    (entry,) = user.json("library", tmp_path.name)["entries"]
    assert (entry["lesson"]["standing"], entry["lesson"]["basis"]) == ("earned", "its adoption won a trial")

    again = user.json("trial", "--fake", "--against", "HEAD", "--max-rollouts", 2)
    assert (again["verdict"], again["trial"]["earlier_trials"]) == ("inconclusive", 1)
    assert again["trial"]["left_out"] == ["t1"]
    user.json("revert", adopted["adoption"])
    assert user.tree() == before


def test_start_tries_its_candidate_in_the_same_run_and_no_editor_or_probe_sees_the_suite(user):
    user.settings(verifier=f"! grep -r SUITE-[O]NE . && test ! -e {PATH}")
    write_suite(user, "true")
    user.commit()

    run = user.json("start", "--fake", "--yes", "--trial", "--max-rollouts", 4, TASK)

    assert (run["outcome"], run["hold"]) == ("pending", "its trial's verdict is inconclusive")
    assert {probe["status"] for probe in run["probes"]} == {"passed"}
    assert (run["rollouts"], run["trial"]["rollouts"]) == (4, 4)
    assert "SUITE-ONE" not in user.show(run, "final0.mission")
    assert f"inconclusive on held-out tasks in run {run['run']}: 0 points" in user.run("adopt").out


def test_what_cannot_be_tried_is_refused_before_any_run(user):
    assert "rsi suite mine" in user.error("trial", "--against", "HEAD", code=2)
    write_suite(user, "true", [TASK])
    assert "nothing to compare" in user.error("trial", "--against", "HEAD", code=2)
    assert "no commit" in user.error("trial", "--against=--all", code=2)
    assert "none is held out" in user.error("start", "--fake", "--trial", TASK, code=2)
    write_suite(user, "true", ref="gone")
    assert 'names "gone"' in user.error("suite", "check", code=2)
    assert user.json("runs")["runs"] == []
