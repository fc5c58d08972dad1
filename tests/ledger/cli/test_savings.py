"""Trials that ask whether a change is cheaper and no worse."""

import re

import pytest

from rsi_core.trials import power
from tests.ledger.seeding import LOAD_CHECKS, LOOPS, rollouts_pass_if
from tests.support.plans import probed
from tests.trials.scenes import add_rule, write_suite
from tests.web.scenes import Reader, link

HALVED = {"rollout": lambda _, claim: (probed(True, 50 if claim.step.spec.side == "candidate" else 100), {})}


@pytest.fixture
def changed(user, worker):
    worker.given = HALVED
    write_suite(user, "true")
    user.commit()
    add_rule(user, "Be brief.")


def test_the_gate_takes_a_required_saving_only_within_its_own_margin(user, worker):
    worker.given = LOAD_CHECKS | HALVED
    user.settings(requireTrial="No-Worse")
    write_suite(user, "true")
    user.commit()
    edits = '<edits><append path="AGENTS.md">Be brief.</append></edits>'
    run = user.json("reflect", "--edits", user.write("../edits.xml", edits))["run"]

    def refusal():
        (rejected,) = user.json("adopt", "all", "--yes", "--run", run, code=3)["rejected"]
        return rejected["reason"]

    assert "finds a change no worse, and none has tried" in refusal()
    assert user.json("trial", "--run", run, "--margin", 50)["rollouts"] < 20
    assert "had a margin of more than 10 points" in refusal()
    user.settings(requireTrial="cheaper")
    user.commit()
    user.json("trial", "--run", run)
    (benefit,) = user.json("status", run)["benefits"].values()
    assert benefit["shown"]
    assert "cheaper and no worse" in benefit["text"]
    user.json("adopt", "all", "--yes", "--run", run)
    assert "Be brief." in (user.cwd / "AGENTS.md").read_text()


def test_a_team_can_require_no_worse_and_lift_that(user, team, worker):
    worker.given = LOOPS
    run = team.ended(team.submit("loop", project="shop"))

    def blocked_with(value):
        user.run("admin", "team", "set", team.name, "--require-trial", value)
        return team.review(run)["review"]["blocked"]

    assert "Your team requires that a trial finds a change no worse" in blocked_with("no-worse")
    assert blocked_with("none") is None


def test_an_undecided_trial_goes_on_from_its_pairs_until_it_shows_a_saving(user, ledger, changed):
    assert "from 1 to 50" in user.error("trial", "--margin", "0.1", code=2)
    options = ("--fake", "--against", "HEAD", "--margin", 30, "--require", "no-worse")
    short = user.run("trial", *options, "--max-rollouts", 6)
    run = user.json("status")["run"]
    more = int(re.search(r"about (\d+) more would show it no worse", short.out)[1])
    onward = f"rsi trial --continue {run} --require no-worse --max-rollouts {6 + 2 * more}"
    assert short.out.endswith(f"next: {onward}\n")
    assert onward in Reader(link(ledger.client())).get(f"runs/{run}").text
    assert f"`rsi trial --continue {run}`" in user.error("resume", code=3)
    assert "includes the 6 rollouts" in user.error("trial", "--continue", run, "--max-rollouts", 8, code=2)
    assert "Leave out --seed" in user.error("trial", "--continue", run, "--seed", 0, code=2)
    paid = ledger.sql("SELECT id FROM attempts ORDER BY id")

    longer = user.json("trial", "--continue", run)

    assert (longer["run"], longer["no_worse"], longer["margin"]) == (run, True, 0.3)
    assert longer["rollouts"] == pytest.approx(6 + more, abs=10)
    again = "SELECT count(*) FROM attempts WHERE step_id IN (SELECT step_id FROM attempts WHERE id <= %s)"
    assert ledger.sql(again, paid[-1][0]) == [(len(paid),)]
    assert "has its answer" in user.error("trial", "--continue", run, code=3)
    detached = user.json("trial", "--continue", run, "--require", "cheaper", "--detach")
    saving = user.json(*detached["next"].split()[1:])
    assert (saving["verdict"], saving["cost_verdict"]) == ("inconclusive", "cheaper")
    assert (saving["cost_ratio"], saving["rollouts"]) == (0.5, 120)
    assert saving["cost_interval"][0] < 0.5 < saving["cost_interval"][1] < 1
    attached = user.run("trial", "--attach", run, "--require", "better")
    assert attached.code == 3
    for shown in (attached.out, Reader(link(ledger.client())).get(f"runs/{run}").text):
        assert "Cost: cheaper, -50% in tokens (90% interval" in shown
        assert "No worse: a 30-point loss in pass rate is ruled out." in shown
    assert (
        "trial (fake agent): cheaper and no worse\n" in user.run("trial", "--attach", run, "--markdown").out
    )


def test_a_loops_own_trial_goes_on_until_the_gate_takes_its_candidate(user, worker):
    worker.given = LOOPS | LOAD_CHECKS | rollouts_pass_if(lambda rules: "Fake rule" in rules)
    user.settings(requireBetter=True)
    write_suite(user, "true")
    user.commit()
    held = user.json("start", "--trial", "--max-rollouts", 4, "--yes", "tidy up")
    run = held["run"]
    assert (held["outcome"], held["hold"]) == ("pending", "its trial's verdict is inconclusive")
    assert f"Run `rsi trial --continue {run} --require better`" in user.error("adopt", "--yes", code=3)
    assert held["next"].startswith(f"rsi trial --continue {run} --require better --max-rollouts 24")

    won = user.json(*held["next"].split()[1:])

    assert (won["verdict"], won["trial"]["pairs"], won["hold"]) == ("better", power.fewest_pairs(), None)
    assert won["forecast"]["units"][0]["steps"] == held["forecast"]["units"][0]["steps"] + 20
    assert won["next"] == f"rsi adopt --run {run}"
    user.json("adopt", "--yes")
    assert "was adopted" in user.error("trial", "--continue", run, "--require", "cheaper", code=3)


def test_a_second_trial_does_not_undo_a_verdict_against_a_change(user, worker):
    user.settings(requireTrial="no-worse")
    write_suite(user, "true")
    user.commit()
    edits = '<edits><append path="AGENTS.md">Be brief.</append></edits>'
    run = user.json("reflect", "--edits", user.write("../edits.xml", edits))["run"]

    def tried(helps):
        worker.given = LOAD_CHECKS | rollouts_pass_if(lambda rules: ("Be brief" in rules) == helps)
        return user.json("trial", "--run", run)["run"]

    lost, _ = tried(helps=False), tried(helps=True)
    (rejected,) = user.json("adopt", "all", "--yes", "--run", run, code=3)["rejected"]
    assert f"its trial in run {lost} was worse" in rejected["reason"]
    write_suite(user, "true", ["SUITE-THREE count crates"])
    user.commit()
    tried(helps=True)
    assert (
        "each of these 3 trials was a separate chance" in user.run("adopt", "all", "--yes", "--run", run).out
    )
    assert "Be brief." in (user.cwd / "AGENTS.md").read_text()
