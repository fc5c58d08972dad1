"""Pruning with real pi and the scripted model."""

from rsi_cli.demo.messages import Reply
from tests.support.scripts import running_commands
from tests.trials.scenes import BAN, NEEDED, PADDED, PADDING, SMALL, write_suite


def test_a_padded_harness_keeps_its_needed_rule_and_its_prohibition(user, model):
    obeying = running_commands("touch finished")
    model.script = lambda request: obeying(request) if NEEDED in request.system else Reply("Done.")
    user.write("AGENTS.md", PADDED)
    write_suite(user, "test -e finished")
    user.commit()
    before = user.tree()

    run = user.json("prune", *SMALL, "--yes")

    assert (run["outcome"], run["selected"], run["no_worse"], run["margin"]) == ("adopted", "lean", True, 0.5)
    assert (user.cwd / "AGENTS.md").read_text() == f"# parcels\n\n- {NEEDED}\n- {BAN}\n"
    decided = [(part["path"], part["line"], part["decision"]) for part in run["parts"]]
    assert decided == [("AGENTS.md", *each) for each in enumerate(("kept", "cut", "protected", "cut"), 3)]
    needed, padding, ban, _ = run["parts"]
    assert (needed["interval"][0] > 0, padding["tokens"] > 0, ban["effect"]) == (True, True, None)
    assert run["cost_ratio"] < 1
    assert run["usd_by_role"].keys() == {"screening", "trial"}
    sent = [call.request.system for call in model.calls if not call.request.turns]
    assert run["rollouts"] <= len(sent) <= 28
    assert all(BAN in system for system in sent)
    assert {(NEEDED in system, PADDING[0] in system) for system in sent} >= {(True, False), (False, True)}

    user.json("revert", run["adoption"])
    assert user.tree() == before
