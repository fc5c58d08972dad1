"""Whole loops on real pi, whose model is scripted."""

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from tests.support.scripts import answering, requests
from tests.support.users import statuses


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
