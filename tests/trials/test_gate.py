"""Trials at the gate, with the fake agent."""

from tests.trials.scenes import PATH, write_suite

TASK = "tidy the price list"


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
