"""Which work a pause, a drain or a stop reaches. A step that cannot be renewed is one that its worker kills."""

import pytest

from rsi_core.errors import Draining
from tests.support.teams import control, paused
from tests.support.worker import PROBED


@pytest.mark.parametrize(
    ("narrowing", "hit"),
    [
        ({"team": True}, {"lead", "bulk"}),
        ({"user": "intern"}, {"bulk", "rival"}),
        ({"team": True, "batch": 1}, {"bulk"}),
    ],
    ids=["team", "user", "batch"],
)
def test_a_narrowed_stop_and_drain_touch_only_their_own_work(ledger, team, rival, worker, narrowing, hit):
    scope = narrowing | ({"team": team.name} if "team" in narrowing else {})
    people = {
        "lead": team.person(),
        "bulk": team.person("member", "intern"),
        "rival": rival.person("member", "intern"),
    }
    batches = {name: people[name].client.post("/batches")["batch"] for name in ("bulk", "rival")}

    def submit(name):
        return people[name].submit(batch=batches.get(name))

    runs, claims = {}, {}
    for name in people:
        runs[name], claims[name] = submit(name), worker.claim()
    assert control(ledger, "stop", **scope)["killed_steps"] == len(hit)
    assert {name for name in people if not worker.renew(claims[name])} == hit
    assert {name for name in people if paused(people[name], runs[name])} == hit

    control(ledger, "stop", **scope, cancel=True, waiting=True)
    assert {name for name in people if people[name].status(runs[name])["outcome"]} == hit
    control(ledger, "pause")
    control(ledger, "drain", **scope)
    for name in people.keys() - hit:
        submit(name)
    for name in hit:
        with pytest.raises(Draining):
            submit(name)


def test_cancel_aborts_the_runs_of_running_steps_and_leaves_the_others_paused(team, admin, worker):
    team.set(slots=1)
    working, waiting = team.submit(), team.submit()
    (claim,) = worker.claim_all()
    assert "aborted 1 run, and paused 1 run" in admin.run("admin", "queue", "stop", "--cancel").out
    assert (worker.renew(claim), worker.claim()) == (False, None)
    assert team.status(working)["reason"]["message"] == "Stopped by admin."
    assert paused(team, waiting)


def test_a_command_on_one_queue_leaves_the_others_alone(ledger, team, worker):
    first, in_line = team.submit(project="shop"), team.submit(project="shop", queue=True)
    claim = worker.claim()
    for queue in ("edit", "adopt"):
        stopped = control(ledger, "stop", queue=queue, cancel=True, waiting=True)
        assert (stopped["killed_steps"], stopped["aborted_runs"]) == (0, 0)
    loop = team.submit("loop")
    worker.run(claim)
    worker.work(probe=PROBED)
    assert {team.status(run)["outcome"] for run in (first, in_line)} == {"probed"}
    assert "the edit queue is paused" in team.status(loop)["waiting"]


def test_a_narrow_resume_says_that_a_wider_hold_still_applies(ledger, team, admin):
    control(ledger, "pause")
    done = admin.run("admin", "queue", "resume", "--team", team.name)
    assert done.out.endswith("still apply.\nnext: rsi admin queue resume\n")


def test_a_drained_worker_finishes_its_step_and_takes_no_more_until_it_is_resumed(
    ledger, team, admin, worker
):
    run = team.submit()
    claim = worker.claim()
    assert admin.json("admin", "worker", "drain", "main")["next"] == "rsi admin worker list"
    (listed,) = admin.json("admin", "worker", "list")["workers"]
    assert (listed["name"], listed["state"], listed["running"]) == ("main", "draining", 1)

    worker.run(claim)
    assert worker.claim() is None
    assert [each["state"] for each in ledger.admin.get("/admin/workers")["workers"]] == ["drained"]
    assert team.status(run)["waiting"] == "waiting because no worker takes the probe queue"
    assert team.endings() == ["done"]
    admin.json("admin", "worker", "resume", "main")
    assert team.ended(run)["outcome"] == "probed"
