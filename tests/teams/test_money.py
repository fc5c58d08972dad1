"""Admins' limits on models and dollars, as real pi meets them."""

import shlex

import pytest

from rsi_core.errors import QuotaReached
from tests.support.scripts import never_stopping
from tests.support.teams import PAID
from tests.support.users import eventually


def spent(team):
    return team.view()["spent_usd"]


def test_fifty_live_runs_of_real_pi_pass_neither_their_teams_dollars_nor_its_slots(
    shared, team, provider, webhook
):
    def script(request):
        at_once.append(team.view()["running"])
        return never_stopping(output_tokens=1000)(request)

    provider.script, billed, at_once = script, provider.usd, []
    team.set(slots=0, monthly_usd=0.1)
    runs = [team.submit(fake=None, settings=PAID) for _ in range(50)]
    team.set(slots=2)
    # The rest would each start pi only to be refused in the same way.
    assert {team.ended(run)["reason"]["code"] for run in runs[:2]} == {"monthly_usd"}
    shared.admin.post("/admin/queues/stop", {"cancel": True, "waiting": True})
    eventually(lambda: not shared.sql("SELECT 1 FROM calls WHERE in_flight"))
    assert 0.05 < provider.usd - billed <= spent(team) + 1e-6 <= 0.1
    assert max(at_once) <= 2

    team.set(monthly_usd=0.05)
    eventually(lambda: (team.name, 0.05) in [(body["team"], body["cap_usd"]) for body in webhook.taken])


def test_lowering_a_cap_binds_the_next_call_and_raising_it_lets_the_run_resume(team, provider):
    def script(request):
        if len(request.turns) == 1:
            team.set(monthly_usd=0.001)
        return never_stopping()(request)

    provider.script, before = script, len(provider.calls)
    run = team.ended(team.submit(fake=None, settings=PAID))
    assert (run["outcome"], run["reason"]["code"]) == ("aborted_budget", "monthly_usd")
    assert len(provider.calls) == before + 2
    with pytest.raises(QuotaReached, match="Your team has spent"):
        team.client().post(f"/runs/{run['run']}/resume")
    team.set(monthly_usd=5, slots=0)
    assert team.client().post(f"/runs/{run['run']}/resume")["state"] == "queued"


def test_a_model_that_the_team_may_not_use_is_never_called(team, provider):
    team.set(models=["other", "local/small-*"])
    before = len(provider.calls)
    run = team.ended(team.submit(fake=None, settings=PAID))
    refusal = "Your team may not use local/model. Its models are: other, local/small-*."
    assert (run["outcome"], refusal in run["reason"]["message"]) == ("failed", True)
    checks = team.ended(team.submit("check", fake=None, settings=PAID))["checks"]
    assert {"name": "model", "status": "failed", "detail": refusal} in checks
    assert len(provider.calls) == before


def test_the_commands_that_spend_prints_for_a_model_and_a_run_stop_the_calls(shared, team, admin, provider):
    provider.script = never_stopping(delay=0.3, output_tokens=1000)
    run = team.submit(fake=None, settings=PAID | {"maxUsd": 100})
    team.until(run, lambda status: status["usd"])

    def listed(by, name):
        spenders = shared.admin.get("/admin/spend", by=by)["spenders"]
        return next(spender for spender in spenders if spender["name"] == name)

    def stop(by, name):
        admin.json(*shlex.split(listed(by, name)["stop"])[1:])
        team.until(run, lambda status: not status["reserved_usd"])

    stop("model", "local/model")
    calls = len(provider.calls)
    shown = {each["name"]: each for each in admin.json("admin", "spend", "--since", "10m")["spenders"]}
    usd = team.status(run)["usd"]
    assert (shown[team.name]["usd"], shown[team.name]["usd_per_hour"]) == pytest.approx((usd, 12 * usd))
    stop("run", f"{team.name}/{run['run']}")
    assert (team.status(run)["outcome"], len(provider.calls)) == ("aborted", calls)
    assert listed("run", f"{team.name}/{run['run']}")["stop"] is None
