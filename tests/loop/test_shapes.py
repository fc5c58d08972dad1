"""Plans, through the real queues, with the fake agent. tests/core/test_plans.py has the wider ones."""

import pytest

from tests.support.users import running, statuses


@pytest.fixture(autouse=True)
def _no_verifier(user):
    user.settings(verifier=None)


def whole_loop(user, k, mode, retries=0, **env):
    run = user.json("start", "--fake", "--k", k, "--mode", mode, "tidy up", **env)

    assert (run["outcome"], run["rollouts"], run["proposals"]) == ("pending", 4 * k, 3 * k)
    assert (run["fallbacks"], run["retries"], run["usd"], run["identity_holds"]) == (0, retries, 0, True)
    assert set(statuses(run)) == {f"{name}{i}" for name in ("ref", "inv", "dom", "final") for i in range(k)}
    assert (run["judge"] is not None) == (k > 1)
    # Each round adds one rule to what it started from.
    diff = user.json("diff", f"final{k - 1}")["diff"]
    assert diff.count("+Fake rule") == (k if mode == "sequential" else 1)
    return run


def test_a_run_records_4k_rollouts_and_3k_proposals(user):
    whole_loop(user, 2, "parallel")


def test_a_sequential_loop_builds_each_round_on_the_last_and_is_judged_blind(user):
    user.settings(verifier="test -d .pi/skills")

    run = whole_loop(user, 2, "sequential")

    assert (statuses(run)["ref0"], statuses(run)[run["selected"]]) == ("failed", "passed")
    assert "### Probe final0" in user.show(run, "inv1.mission")
    assert "### Probe final0" not in user.show(run, "inv0.mission")
    judge = user.show(run, "select.mission")
    assert all(f"### Probe c{i}" in judge for i in range(3))
    assert not any(word in judge for word in ("final0", "ref0", "fake-checklist"))


def test_two_probes_of_one_run_work_at_once_and_no_more_than_max_parallel(user):
    run = user.json("probe", "--fake", "--detach", "--k", 4, "tidy up", PI_RSI_FAKE_SECONDS="1.5")
    widths = set()

    user.until(run, lambda status: widths.add(len(running(status))) or status["state"] == "done")

    assert max(widths) == 2


def test_an_invalid_reply_is_retried_with_the_validators_message(user):
    run = whole_loop(user, 1, "parallel", retries=3, PI_RSI_FAKE_SCENARIO="invalid-first")

    assert "tests/fake.py" in user.show(run, "inv0.retry-mission")
    assert "tests/fake.py" not in user.show(run, "inv0.mission")


def test_editors_that_stay_invalid_fall_back_and_nothing_changes(user):
    before = user.tree()

    run = user.json("start", "--fake", "--yes", "--k", 2, "tidy up", PI_RSI_FAKE_SCENARIO="always-invalid")

    assert (run["outcome"], run["rollouts"], run["proposals"], run["fallbacks"]) == ("unchanged", 8, 6, 6)
    assert run["judge"].startswith("unavailable, so final0 stands")
    assert run["candidates"] == []
    assert user.tree() == before
