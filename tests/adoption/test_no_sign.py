"""A change for which nothing measured speaks, with real pi."""

import pytest

from rsi_core.errors import Forbidden
from rsi_core.trials import power
from tests.adoption.scenes import TASK, composing, read
from tests.bulk.fleet import bulk, listed
from tests.hosts.programs import conversation
from tests.support.users import statuses
from tests.trials.scenes import write_suite
from tests.web.scenes import Reader, link

RULE = "Prefer British spelling."
EDITS = f'<append path="AGENTS.md">{RULE}</append>'
NO_SIGN = "No sign that this helps: final0 failed the verifier"


def test_when_all_probes_fail_alike_every_view_says_so_first_and_only_a_person_adopts(user, model):
    model.script = composing(EDITS)
    user.settings(confirmAdopt=False)
    user.json("init", "--extension", "--yes")
    user.commit()
    before = user.tree()

    started = user.run("start", "--yes", TASK)

    run = user.json("status")
    number = run["run"]
    assert list(statuses(run).values()) == ["failed"] * 4
    assert (started.code, run["outcome"], run["hold"]) == (0, "pending", "there is no sign that this helps")
    assert run["benefits"]["final0"]["text"].startswith(NO_SIGN)
    for done in (started, user.run(), user.run("status"), user.run("adopt")):
        assert done.out.startswith(NO_SIGN)
        assert done.out.endswith(f"next: rsi show {number}\n")

    reader = Reader(link(user.cluster.client()))
    for path, later in ((f"runs/{number}", "Spent"), (f"runs/{number}/review", RULE)):
        text = reader.get(path).text
        assert text.index(NO_SIGN) < text.index(later)

    # The first release stored no hold for such a run.
    user.cluster.sql("UPDATE runs SET hold = NULL WHERE number = %s", int(number))
    assert user.json("status")["hold"] == run["hold"]
    for label in ([], ["final0"], ["all"]):
        assert user.error("adopt", *label, "--yes", "--force", code=3).startswith(NO_SIGN)
    assert user.tree() == before

    with conversation(user) as agent:
        agent.send("prompt", message="/rsi adopt")
        question = agent.next("select")
        assert (question["title"].startswith(NO_SIGN), question["title"].count(NO_SIGN)) == (True, 1)
        agent.answer(question, "Yes")
        while "Adopted as" not in (said := agent.next("notify"))["message"]:
            assert said["notifyType"] != "error", said
    assert RULE in read(user)


def test_a_batch_holds_it_until_a_trial_finds_it_better(user, model):
    model.script = composing(EDITS)
    user.settings(maxParallel=4)
    write_suite(user, f"grep -q '{RULE}' AGENTS.md")
    user.commit()

    batch = bulk(user, "start", "--max-usd", 2, listed(user, user.project), TASK)
    assert batch["next"] == f"rsi bulk report {batch['batch']}"
    (row,) = bulk(user, "report")["repositories"]
    assert "no sign that this helps" in row["reason"]
    tried = bulk(user, "adopt", "--yes")
    assert (tried["adoptions"], [each["run"] for each in tried["held"]]) == ([], [row["run"]])

    short = user.json("trial", "--run", row["run"], "--max-rollouts", 2)
    assert (short["verdict"], short["next"]) == ("inconclusive", f"rsi show {row['run']}")

    # The trial then compares other surfaces than the run did, but still the same candidate.
    user.write("AGENTS.md", f"A title of my own.\n{read(user)}")
    won = user.json("trial", "--run", row["run"], "--max-rollouts", 2 * power.fewest_pairs())
    assert won["verdict"] == "better"
    run = user.json("status", row["run"])
    assert (run["hold"], run["next"]) == (None, f"rsi adopt --run {row['run']}")
    assert bulk(user, "adopt", "--yes")["counts"] == {"adopted": 1}
    assert RULE in read(user)


def test_a_trial_that_says_worse_holds_a_candidate_that_was_never_probed(user, model):
    model.script = composing("")
    user.settings(maxParallel=4)
    write_suite(user, f"! grep -q '{RULE}' AGENTS.md")
    user.commit()
    run = user.json("reflect", "--edits", user.write("../edits.xml", f"<edits>{EDITS}</edits>"))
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
