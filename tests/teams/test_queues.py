"""What real workers do when their queues are paused, drained, stopped and resumed."""

import json
import shlex

import pytest

from rsi_core.errors import Draining
from tests.support.teams import SLOTS, control, paused
from tests.support.users import eventually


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
