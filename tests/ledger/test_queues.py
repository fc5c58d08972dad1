"""Which work a pause, a drain or a stop reaches. A step that cannot be renewed is one that its worker kills."""

import json

import pytest

from rsi_core.errors import Draining
from tests.support.teams import audited, control, paused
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
    assert done.out.endswith("still apply.\nnext: rsi admin queue resume --exact\n")


def test_the_hint_after_a_pause_lifts_only_that_pause_and_a_plain_resume_names_all(ledger, team, admin):
    control(ledger, "pause", team=team.name)
    hint = admin.json("admin", "queue", "pause", "probe")["next"]
    left = admin.json(*hint.split()[1:])
    assert ([hold["team"] for hold in left["holds"]], left["next"]) == (
        [team.name],
        "rsi admin queue list",
    )
    control(ledger, "drain", queue="adopt")
    control(ledger, "drain")
    assert len(ledger.admin.get("/admin/queues", queue="adopt")["holds"]) == 2
    said = admin.run("admin", "queue", "resume").out
    assert f"Lifted the pause of the team {team.name} and the drain of all queues." in said


def test_a_drain_says_what_it_lifts_why_it_waits_and_that_it_was_lifted(ledger, team, admin, worker):
    team.submit()
    control(ledger, "pause")
    control(ledger, "pause", team=team.name)
    ledger.sql("UPDATE workers SET seen_at = now() + interval '1 hour'")
    draining = admin.spawn("admin", "queue", "drain", "--json")
    assert draining.stderr.readline().startswith(
        "The drain lifts the pause of all queues, which admin placed."
    )
    assert "Some work is waiting because the probe queue is paused" in draining.stderr.readline()
    control(ledger, "resume", exact=True)
    done = admin.finish(draining)
    ended = json.loads(done.out)
    assert (done.code, ended["drained"], ended["next"]) == (1, False, "rsi admin queue list")


def test_a_stop_of_anothers_run_is_audited_once(ledger, team):
    run = team.person("member").submit(project="shop")
    for _ in range(2):
        team.client().post(f"/runs/{run['run']}/stop")
    (entry,) = (each for each in audited(ledger) if each["team"] == team.name)
    detail = {"run": 1, "project": "shop", "owner": "member"}
    assert (entry["user"], entry["action"], entry["detail"]) == ("maintainer", "run stop", detail)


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
