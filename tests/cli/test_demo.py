"""`rsi demo`, which is also the one whole search with a real agent."""

import json

from rsi_cli.demo import EXAMPLE


def test_the_demo_proves_a_rule_on_held_out_tasks_and_its_adoption_can_be_reverted(user, model, tmp_path):
    done = user.run("demo", "--yes", "--json", TMPDIR=str(tmp_path))

    assert done.code == 0, done
    run = json.loads(done.out)
    assert (run["kind"], run["outcome"], run["verdict"], run["proved"]) == (
        "evolve",
        "adopted",
        "better",
        "better",
    )
    assert {task["id"] for task in run["trial"]["tasks"]} <= set(run["held_out"])
    (kept,) = (edit for edit in run["edits"] if edit["fate"] == "kept")
    assert "is out of date" in kept["cause"]
    assert {each["task"] for each in kept["answers"]} <= set(run["split"]["training"])
    assert "The model in this demo is scripted" in done.err
    assert (model.calls, run["usd"] > 0) == ([], True)

    (user.cwd,) = tmp_path.glob("rsi-demo-*/parcels")
    rules = user.cwd / "AGENTS.md"
    assert "run `python3 scripts/build_prices.py`" in rules.read_text()
    assert "A gain is proved: a trial found the harness better" in user.run("status").out
    assert user.json("revert", run["adoption"])["entry"].startswith("rsi-demo/generated-files-change")
    assert rules.read_bytes() == (EXAMPLE / "AGENTS.md").read_bytes()
