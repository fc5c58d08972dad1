"""Models, dollars and slots, as admins limit them."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import create_engine

from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.database import Database
from rsi_api.ledger.money import spend
from rsi_api.ledger.runs import claims
from rsi_core.errors import Forbidden, QuotaReached
from rsi_core.evidence.trajectory import Usage
from rsi_core.metering.allowance import Ask
from tests.support.scripts import never_stopping
from tests.support.users import eventually
from tests.teams.scenes import PAID

CENT = Ask(input_tokens=1, input_usd=0.01, usd_per_output=0, wanted=1, ample=1, least=1)


class Slots:
    """Claims and pays through the ledger as a worker does, but starts no pi, so fifty can race at once."""

    def __init__(self, shared):
        self.database = Database(shared.database_url, wake=lambda _queue: None)
        # A worker has connections for its own slots, and these stand for many workers.
        self.database.engine = create_engine(
            self.database.engine.url, pool_size=50, connect_args={"options": "-c timezone=UTC"}
        )
        self._profile = Profile("racer", "racer", {"probe": 50}, ["pi"], ["race"], sandbox=True)

    def submit(self, team):
        return team.submit(fake=None, settings={"solverModel": "race/model"})

    def claim(self, _number=None):
        while True:
            with suppress(claims.Overtaken), self.database.transaction() as session:
                return claims.claim(session, self._profile, ["probe"], timedelta(minutes=5))

    def pay(self, claim, cents=1):
        """Stops early if a cap ends the run."""

        def reserve():
            with self.database.transaction() as session:
                return spend.reserve(session, claim, "race/model", CENT)

        for _ in range(cents):
            if isinstance(granted := eventually(reserve), spend.OverBudget):
                return
            with self.database.transaction() as session:
                spend.settle(session, granted.call_id, Usage(1, 1, usd=0.01))


@pytest.fixture
def slots(shared):
    yield (racing := Slots(shared))
    racing.database.engine.dispose()


def spent(team):
    return team.view()["spent_usd"]


def test_fifty_runs_that_race_for_slots_and_dollars_get_just_what_their_team_has(team, slots):
    team.set(slots=40, monthly_usd=0.305)
    runs = [slots.submit(team) for _ in range(50)]
    with ThreadPoolExecutor(50) as pool:
        claimed = list(filter(None, pool.map(slots.claim, range(50))))
        assert len(claimed) == 40
        team.set(slots=50)
        claimed += filter(None, pool.map(slots.claim, range(10)))
        list(pool.map(lambda claim: slots.pay(claim, 100), claimed))
    assert spent(team) == pytest.approx(0.30)
    assert {team.status(run)["reason"]["code"] for run in runs} == {"monthly_usd"}


def test_fifty_live_runs_of_real_pi_pass_neither_their_teams_dollars_nor_its_slots(shared, team, provider):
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


def test_the_daily_cap_holds_all_teams_together_and_does_not_tell_them_its_size(shared, team, rival, slots):
    before = shared.admin.get("/admin/cap")["spent_usd"]
    runs = [(each, slots.submit(each)) for each in (team, rival) for _ in range(3)]
    claimed = [slots.claim() for _ in runs]
    shared.admin.post("/admin/cap", {"daily_usd": before + 0.105})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda claim: slots.pay(claim, 100), claimed))
    assert spent(team) + spent(rival) == pytest.approx(0.10)
    assert {each.status(run)["reason"]["message"] for each, run in runs} == {
        "The run would pass the cluster's cap for today: the next call could cost $0.01 or more."
    }
    shared.admin.post("/admin/cap", {"daily_usd": 0})
    with pytest.raises(QuotaReached, match="for today"):
        slots.submit(team)


def test_the_webhook_warns_once_at_eighty_percent_and_a_redirect_is_no_delivery(
    shared, team, rival, slots, webhook
):
    def about(each, warnings=webhook.taken):
        return [(body["spent_usd"], body["cap_usd"]) for body in warnings if body["team"] == each.name]

    def after_a_round(cap):
        """Another team's warning shows that the API has looked at every cap again."""
        rival.set(monthly_usd=cap)
        eventually(lambda: (0.01, cap) in about(rival))
        return about(team)

    slots.submit(rival)
    slots.pay(slots.claim())
    team.set(monthly_usd=0.1)
    slots.submit(team)
    slots.pay(claim := slots.claim(), 7)
    assert after_a_round(0.011) == []

    webhook.moved = True
    slots.pay(claim)
    eventually(lambda: about(team, webhook.turned_away))
    webhook.moved = False
    shared.sql("UPDATE alerts SET due_at = now() WHERE due_at IS NOT NULL")
    eventually(lambda: about(team))
    slots.pay(claim)
    assert after_a_round(0.012) == [(0.08, 0.1)]
    assert not shared.sql("SELECT 1 FROM alerts WHERE due_at IS NOT NULL AND body ->> 'team' = %s", team.name)


def test_a_model_that_the_team_may_not_use_is_never_called(team, provider):
    team.set(models=["other", "local/small-*"])
    before = len(provider.calls)
    run = team.ended(team.submit(fake=None, settings=PAID))
    refusal = "Your team may not use local/model. Its models are: other, local/small-*."
    assert (run["outcome"], refusal in run["reason"]["message"]) == ("failed", True)
    checks = team.ended(team.submit("check", fake=None, settings=PAID))["checks"]
    assert {"name": "model", "status": "failed", "detail": refusal} in checks
    assert len(provider.calls) == before


def test_taking_a_model_away_binds_the_next_call(team, slots):
    team.set(models=["race/mod*"])
    slots.submit(team)
    slots.pay(claim := slots.claim())
    team.set(models=[])
    with pytest.raises(Forbidden, match="may not use race/model"):
        slots.pay(claim)


def test_each_command_that_spend_prints_stops_the_spender(shared, team, admin, provider, turnstile):
    provider.script = never_stopping(delay=0.3, output_tokens=1000)
    batch = team.client().post("/batches")["batch"]
    run = team.submit(fake=None, settings=PAID | {"maxUsd": 100}, batch=batch)
    team.until(run, lambda status: status["usd"])

    def listed(by, name):
        spenders = shared.admin.get("/admin/spend", by=by)["spenders"]
        return next(spender for spender in spenders if spender["name"] == name)

    def stop(by, name):
        printed = admin.json(*shlex.split(listed(by, name)["stop"])[1:])
        team.until(run, lambda status: not status["reserved_usd"])
        return printed

    stop("model", "local/model")
    calls = len(provider.calls)
    shown = {each["name"]: each for each in admin.json("admin", "spend", "--since", "10m")["spenders"]}
    usd = team.status(run)["usd"]
    assert (shown[team.name]["usd"], shown[team.name]["usd_per_hour"]) == pytest.approx((usd, 12 * usd))
    stop("run", f"{team.name}/{run['run']}")
    assert (team.status(run)["outcome"], len(provider.calls)) == ("aborted", calls)
    assert listed("run", f"{team.name}/{run['run']}")["stop"] is None

    for by, name in [("team", ""), ("user", "/maintainer"), ("batch", f"/{batch}")]:
        run = team.submit(settings=turnstile.settings(by), batch=batch)
        turnstile.await_holding(by)
        assert stop(by, team.name + name)["killed_steps"] == 1
        turnstile.await_holding()
        assert "is paused" in team.client().get(f"/runs/{run['run']}")["waiting"]
        team.client().post(f"/runs/{run['run']}/stop")
        shared.admin.post("/admin/queues/resume")


def test_a_member_cannot_spend_from_a_colleagues_batch(team):
    batch = team.client("member", "ann").post("/batches", {"max_usd": 5})["batch"]

    with pytest.raises(Forbidden, match=f"Batch {batch} is ann's"):
        team.person("member", "bob").submit(batch=batch)
    assert team.person("member", "ann").submit(batch=batch)["batch"] == batch
