"""Whole loops on real pi, whose model is scripted."""

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from tests.support.scripts import answering, requests
from tests.support.users import statuses

SKILL_DESCRIPTION = "Use before you finish any change to the code."


def test_a_parallel_loop_turns_a_failing_probe_into_a_passing_one(user, model):
    for rules in (user.home / "AGENTS.md", user.agent / "AGENTS.md", user.folder / "AGENTS.md"):
        rules.write_text("OUTSIDE-RULE\n")
    outside_skill = user.home / ".agents/skills/outside/SKILL.md"
    outside_skill.parent.mkdir(parents=True)
    outside_skill.write_text("---\nname: outside\ndescription: OUTSIDE-RULE\n---\n")
    before = user.tree()

    run = user.json("start", TASK)

    assert (run["outcome"], run["selected"], run["rollouts"], run["proposals"]) == ("pending", "final0", 4, 3)
    assert statuses(run) == {"ref0": "failed", "inv0": "passed", "dom0": "passed", "final0": "passed"}
    assert (run["benefits"]["final0"]["shown"], run["hold"]) == (True, None)
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)
    assert user.tree() == before

    solver, own_rule = requests(model), (user.project / "AGENTS.md").read_text().splitlines()[-1]
    assert SKILL_DESCRIPTION not in solver[0].system
    assert SKILL_DESCRIPTION in solver[-1].system
    assert all(own_rule in request.system for request in solver)
    for call in model.calls:
        assert "OUTSIDE-RULE" not in str(call.request.body)
        assert "PARENT-FOLDER-RULE" not in str(call.request.body)

    for editor in [*requests(model, "propose INV"), *requests(model, "compose")]:
        assert own_rule not in editor.system
        assert set(editor.tools) == {"read", "grep", "find", "ls"}
    assert "finish-a-change" not in requests(model, "propose DOM")[0].prompt


def test_a_sequential_loop_builds_each_round_on_the_last_and_is_judged_blind(user, model):
    run = user.json("start", "--k", 2, "--mode", "sequential", TASK)

    assert (run["outcome"], run["rollouts"], run["proposals"]) == ("pending", 8, 6)
    assert statuses(run)[run["selected"]] == "passed"
    first, second = requests(model, "propose INV")
    assert "### Probe final0" in second.prompt
    assert "### Probe final0" not in first.prompt
    (judge,) = requests(model, "select")
    assert all(f"### Probe c{i}" in judge.prompt for i in range(3))
    assert not any(word in judge.prompt for word in ("final0", "ref0", "finish-a-change"))


def test_a_reply_cut_off_by_the_token_limit_becomes_no_candidate(user, model):
    cut = Reply('<edits><append path="AGENTS.md">\nA whole rule.\n</append></edits>', cut=True)
    model.script = answering(propose=cut, compose=cut, solver=Reply("Done."))

    run = user.json("start", "--yes", TASK)

    assert (run["outcome"], run["fallbacks"], run["candidates"]) == ("unchanged", 3, [])
    assert "cut off" in requests(model, "compose")[1].prompt
