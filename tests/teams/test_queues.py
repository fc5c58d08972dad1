"""Pausing, draining, stopping and resuming."""

import json
import shlex

import pytest

from rsi_core.errors import Draining
from tests.support.users import eventually
from tests.teams.scenes import SLOTS


def control(shared, verb, **scope):
    return shared.admin.post(f"/admin/queues/{verb}", scope)


def paused(team, run):
    return "is paused" in (team.status(run)["waiting"] or "")


def test_a_pause_lets_running_steps_end_starts_nothing_and_outlasts_a_restart(shared, team, admin, turnstile):
    begun = team.submit(settings=turnstile.settings("begun"), project="shop")
    turnstile.await_holding("begun")
    told = admin.json("admin", "queue", "pause")
    later, in_line = team.submit(), team.submit(project="shop", queue=True)
    turnstile.open()
    eventually(lambda: paused(team, begun))
    shared.api.kill()
    shared.api.start().ready()

    shown = admin.run("status", later["run"], RSI_TOKEN=team.token("viewer")).out
    assert "the probe queue is paused: admin paused it at" in shown
    assert "waiting for the project's lock" in team.status(in_line)["waiting"]
    (probe,) = admin.json("admin", "queue", "list", "probe")["queues"]
    assert (probe["depth"], probe["running"], probe["workers"]) == (2, 0, 1)
    assert probe["oldest_wait_seconds"] > 0
    assert team.endings() == ["done"]

    assert admin.json(*shlex.split(told["next"])[1:])["holds"] == []
    assert {team.ended(run)["outcome"] for run in (begun, later, in_line)} == {"probed"}


@pytest.mark.parametrize(
    ("narrowing", "hit"),
    [
        ({"team": True}, {"lead", "bulk"}),
        ({"user": "intern"}, {"bulk", "rival"}),
        ({"team": True, "batch": 1}, {"bulk"}),
    ],
    ids=["team", "user", "batch"],
)
def test_a_narrowed_stop_and_drain_touch_only_their_own_work(shared, team, rival, turnstile, narrowing, hit):
    scope = narrowing | ({"team": team.name} if "team" in narrowing else {})
    people = {
        "lead": team.person(),
        "bulk": team.person("member", "intern"),
        "rival": rival.person("member", "intern"),
    }
    batches = {name: people[name].client.post("/batches")["batch"] for name in ("bulk", "rival")}

    def submit(name):
        return people[name].submit(settings=turnstile.settings(name), batch=batches.get(name))

    runs = {name: submit(name) for name in people}
    turnstile.await_holding(*people)
    assert control(shared, "stop", **scope)["killed_steps"] == len(hit)
    turnstile.await_holding(*people.keys() - hit)
    assert {name for name in people if paused(people[name], runs[name])} == hit

    control(shared, "stop", **scope, cancel=True, waiting=True)
    assert {name for name in people if people[name].status(runs[name])["outcome"]} == hit
    control(shared, "pause")
    control(shared, "drain", **scope)
    for name in people.keys() - hit:
        submit(name)
    for name in hit:
        with pytest.raises(Draining):
            submit(name)


def test_a_stop_kills_at_once_and_uses_up_no_attempt(shared, team, admin, turnstile):
    run = team.submit(settings=turnstile.settings("step"))
    turnstile.await_holding("step")
    assert admin.json("admin", "queue", "stop", "--team", team.name)["killed_steps"] == 1
    turnstile.await_holding()
    turnstile.open()
    control(shared, "resume", team=team.name)
    ended = team.ended(run)
    assert (ended["outcome"], ended["retries"]) == ("probed", 0)
    assert team.endings() == ["released", "done", "done"]


def test_cancel_aborts_the_runs_of_running_steps_and_leaves_the_others_paused(team, admin, turnstile):
    team.set(slots=1)
    working, waiting = (team.submit(settings=turnstile.settings("step")) for _ in range(2))
    turnstile.await_holding("step")
    assert "aborted 1 run, and paused 1 run" in admin.run("admin", "queue", "stop", "--cancel").out
    turnstile.await_holding()
    assert team.status(working)["reason"]["message"] == "Stopped by admin."
    assert paused(team, waiting)


def test_a_command_on_one_queue_leaves_the_others_alone(shared, team, turnstile):
    first = team.submit(settings=turnstile.settings("step"), project="shop")
    in_line = team.submit(project="shop", queue=True)
    turnstile.await_holding("step")
    for queue in ("edit", "adopt"):
        stopped = control(shared, "stop", queue=queue, cancel=True, waiting=True)
        assert (stopped["killed_steps"], stopped["aborted_runs"]) == (0, 0)
    loop = team.submit("loop")
    turnstile.open()
    assert {team.ended(run)["outcome"] for run in (first, in_line)} == {"probed"}
    team.until(loop, lambda status: "the edit queue is paused" in (status["waiting"] or ""))


def test_a_narrow_resume_says_that_a_wider_hold_still_applies(shared, team, admin):
    control(shared, "pause")
    done = admin.run("admin", "queue", "resume", "--team", team.name)
    assert done.out.endswith("still apply.\nnext: rsi admin queue resume\n")


def test_a_drain_under_load_loses_nothing_kills_nothing_and_lets_a_revert_through(
    shared, team, rival, admin, turnstile
):
    admin.settings(verifier=None)
    admin.commit()
    before, maintainer = admin.tree(), {"RSI_TOKEN": rival.token()}
    adoption = admin.json("start", "--fake", "--yes", "tidy up", **maintainer)["adoption"]
    runs = [
        team.submit(settings=turnstile.settings("step"), project=f"p{n % 4}", queue=True) for n in range(5)
    ]
    turnstile.await_holding(*["step"] * SLOTS)

    timed_out = admin.json("admin", "queue", "drain", "--timeout", "0", code=1)
    assert (timed_out["drained"], timed_out["live_runs"]) == (False, 5)
    assert "takes no new work" in admin.error("probe", "--fake", "--force", "more", code=3, **maintainer)
    control(shared, "drain", queue="adopt")
    admin.json("revert", adoption, **maintainer)
    assert admin.tree() == before

    draining = admin.spawn("admin", "queue", "drain", "--json")
    assert draining.stderr.readline() == "Draining: 5 runs, 3 steps running, 1 waiting.\n"
    turnstile.open()
    done = admin.finish(draining)
    assert (done.code, json.loads(done.out)["drained"]) == (0, True)
    assert [team.status(run)["outcome"] for run in runs] == ["probed"] * 5
    assert set(team.endings()) == {"done"}
    with pytest.raises(Draining):
        team.submit()
    control(shared, "resume")
    team.submit()
