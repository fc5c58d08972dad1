"""Which candidates the gate lets through, and what a trial changes about that."""

import pytest

from rsi_cli.adoption import gate
from rsi_core.errors import Forbidden, Refused
from rsi_core.trials import power
from tests.adoption.scenes import FAKE_RULE, TASK, fake_run, read
from tests.bulk.fleet import bulk, listed
from tests.ledger.seeding import LOAD_CHECKS, LOOPS, rollouts_pass_if
from tests.trials.scenes import add_rule, write_suite


def has_fake_rule(rules):
    return "Fake rule" in rules


def test_any_final_can_be_adopted_by_its_label_but_only_one_at_a_time(user, worker):
    worker.given = LOOPS
    user.settings(verifier=None)
    run = fake_run(user, "--k", "2", "--mode", "sequential")
    assert "final0, final1" in user.error("adopt", "inv0", "--yes", code=3)
    (other,) = {"final0", "final1"} - {run["selected"]}

    adopted = user.json("adopt", other, "--yes")
    assert adopted["label"] == other
    assert FAKE_RULE in read(user)
    assert ("Fake rule 2" in read(user)) == (other == "final1")
    assert user.json("adopt", "--yes")["adoption"] == adopted["adoption"]
    assert f"rsi revert {adopted['adoption']}" in user.error("adopt", run["selected"], "--yes", code=3)
    assert "Only a pending run" in user.error("decline", code=3)


def test_a_required_trial_holds_for_the_exact_surface_and_nothing_waives_it(user, ledger, worker):
    worker.given = LOOPS | rollouts_pass_if(has_fake_rule)
    user.settings(verifier=None, requireBetter=True, maxParallel=4)
    write_suite(user, "true", ["SUITE-ONE weigh parcels", "Tidy the price lists.", "<b>|ship"])
    before = user.tree()
    refusal = user.error("start", "--fake", "--yes", "--force", "--domain", "shop", TASK, code=3)
    assert "none has tried exactly these files" in refusal
    run = user.json("status")

    client = ledger.client()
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
    (entry,) = user.json("library", "shop")["entries"]
    assert (entry["lesson"]["standing"], entry["lesson"]["basis"]) == ("earned", "its adoption won a trial")

    again = user.json("trial", "--fake", "--against", "HEAD", "--max-rollouts", 2)
    assert (again["verdict"], again["trial"]["earlier_trials"]) == ("inconclusive", 1)
    assert again["trial"]["left_out"] == ["t1"]
    user.json("revert", adopted["adoption"])
    assert user.tree() == before


def test_a_batch_holds_it_until_a_trial_finds_it_better(user, worker):
    worker.faked = {"probe", "propose", "compose", "reflect"}
    worker.given = LOAD_CHECKS | rollouts_pass_if(has_fake_rule)
    user.settings(verifier="false", maxParallel=4)
    write_suite(user, "true")
    user.commit()

    batch = bulk(user, "start", "--max-usd", 2, listed(user, user.project), TASK)
    assert batch["next"] == f"rsi bulk report {batch['batch']}"
    (row,) = bulk(user, "report")["repositories"]
    assert "no sign that this helps" in row["reason"]
    tried = bulk(user, "adopt", "--yes")
    assert (tried["adoptions"], [each["run"] for each in tried["held"]]) == ([], [row["run"]])

    helps, worker.given = worker.given, rollouts_pass_if(lambda _rules: True)
    short = user.json("trial", "--run", row["run"], "--max-rollouts", 2)
    assert (short["verdict"], short["next"]) == ("inconclusive", f"rsi show {row['run']}")
    worker.given = helps

    # The trial then compares other surfaces than the run did, but still the same candidate.
    user.write("AGENTS.md", f"A title of my own.\n{read(user)}")
    won = user.json("trial", "--run", row["run"], "--max-rollouts", 2 * power.fewest_pairs())
    assert won["verdict"] == "better"
    run = user.json("status", row["run"])
    assert (run["hold"], run["next"]) == (None, f"rsi adopt --run {row['run']}")
    assert bulk(user, "adopt", "--yes")["counts"] == {"adopted": 1}
    assert FAKE_RULE in read(user)


def test_a_trial_that_says_worse_holds_a_candidate_that_was_never_probed(user, worker):
    worker.given = LOAD_CHECKS | rollouts_pass_if(lambda rules: "British" not in rules)
    user.settings(maxParallel=4)
    write_suite(user, "true")
    user.commit()
    edits = '<edits><append path="AGENTS.md">Prefer British spelling.</append></edits>'
    run = user.json("reflect", "--edits", user.write("../edits.xml", edits))
    assert (run["benefits"], run["next"]) == ({}, f"rsi adopt all --run {run['run']}")

    tried = user.json("trial", "--run", run["run"], "--max-rollouts", 2 * power.fewest_pairs())

    assert (tried["verdict"], user.json("status", run["run"])["next"]) == ("worse", f"rsi show {run['run']}")
    (rejected,) = user.json("adopt", "all", "--yes", "--run", run["run"], code=3)["rejected"]
    assert rejected["reason"].startswith("No sign that this helps: a trial found")
    user.json("mode", "auto")
    client, path = user.cluster.client(), f"/runs/{run['run']}"
    approval = {"review": "review:1", "files": client.get(f"{path}/steps/review:1")["review"]["files"]}
    with pytest.raises(Forbidden, match="No sign that this helps"):
        client.post(f"{path}/auto-approvals", approval)


@pytest.mark.parametrize(
    ("condition", "verdict", "difference"),
    [
        (lambda rules: "British" in rules, "better", 1),
        (lambda rules: "British" not in rules, "worse", -1),
        (lambda _rules: True, "inconclusive", 0),
    ],
    ids=["helps", "harms", "is irrelevant"],
)
def test_only_a_rule_that_helps_is_found_better(user, worker, condition, verdict, difference):
    worker.given = rollouts_pass_if(condition)
    write_suite(user, "true")
    user.commit()
    add_rule(user, "Prefer British spelling.")
    # Just enough for a verdict, so that `inconclusive` could have been another.
    rollouts = 2 * power.fewest_pairs()

    options = ("--against", "HEAD", "--max-rollouts", rollouts, "--require", "better")
    run = user.json("trial", "--fake", *options, code=0 if verdict == "better" else 3)

    # After one tie, no verdict is within reach.
    assert (run["verdict"], run["difference"], run["rollouts"]) == (
        verdict,
        difference,
        rollouts if difference else 2,
    )
    low, high = run["interval"]
    assert (low > 0, high < 0) == (verdict == "better", verdict == "worse")
