"""Models, dollars and slots, as admins limit them."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine

from rsi_api import alerts
from rsi_core.errors import Forbidden, QuotaReached
from tests.support.teams import PAID, paused
from tests.teams.listeners import Webhook


@pytest.fixture
def racer(ledger, worker):
    """It stands for many workers, each with a connection of its own."""
    worker.database = database = ledger.connect(ledger.worker_url)
    database.engine = create_engine(
        database.engine.url, pool_size=50, connect_args={"options": "-c timezone=UTC"}
    )
    yield worker
    database.engine.dispose()


def submit(team, **fields):
    return team.submit(fake=None, settings=PAID, **fields)


def spent(team):
    return team.view()["spent_usd"]


def test_fifty_runs_that_race_for_slots_and_dollars_get_just_what_their_team_has(team, racer):
    team.set(slots=40, monthly_usd=0.305)
    runs = [submit(team) for _ in range(50)]
    with ThreadPoolExecutor(50) as pool:
        claimed = list(filter(None, pool.map(racer.claim, ["probe"] * 50)))
        assert len(claimed) == 40
        team.set(slots=50)
        claimed += filter(None, pool.map(racer.claim, ["probe"] * 10))
        list(pool.map(lambda claim: racer.pay(claim, 100), claimed))
    assert spent(team) == pytest.approx(0.30)
    assert {team.status(run)["reason"]["code"] for run in runs} == {"monthly_usd"}


def test_the_cap_that_is_proposed_has_room_for_the_call_that_was_refused(team, worker):
    run = team.submit(fake=None, settings=PAID | {"maxUsd": 0.001})
    worker.pay(worker.claim("probe"), 1)

    stopped = team.status(run)

    assert stopped["reason"]["code"] == "max_usd"
    assert float(stopped["next"].rpartition(" ")[2]) >= stopped["reason"]["call_usd"] >= 0.01


def test_the_daily_cap_holds_all_teams_together_and_does_not_tell_them_its_size(ledger, team, rival, worker):
    runs = [(each, submit(each)) for each in (team, rival) for _ in range(3)]
    claimed = worker.claim_all()
    ledger.admin.post("/admin/cap", {"daily_usd": 0.105})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda claim: worker.pay(claim, 100), claimed))
    assert spent(team) + spent(rival) == pytest.approx(0.10)
    assert {each.status(run)["reason"]["message"] for each, run in runs} == {
        "The run would pass the cluster's cap for today: the next call could cost $0.01 or more."
    }
    ledger.admin.post("/admin/cap", {"daily_usd": 0})
    with pytest.raises(QuotaReached, match="for today"):
        submit(team)


def test_the_webhook_warns_once_at_eighty_percent_and_a_redirect_is_no_delivery(ledger, team, worker):
    def after_a_round():
        alerts.send_due(ledger.database, webhook.url)
        return [(body["team"], body["spent_usd"], body["cap_usd"]) for body in webhook.taken]

    team.set(monthly_usd=0.1)
    submit(team)
    with Webhook() as webhook:
        worker.pay(claim := worker.claim(), 7)
        assert after_a_round() == []

        webhook.moved = True
        worker.pay(claim)
        assert (after_a_round(), len(webhook.turned_away)) == ([], 1)
        webhook.moved = False
        ledger.sql("UPDATE alerts SET due_at = now() WHERE due_at IS NOT NULL")
        assert after_a_round() == [(team.name, 0.08, 0.1)]
        worker.pay(claim)
        assert after_a_round() == [(team.name, 0.08, 0.1)]
    assert not ledger.sql("SELECT 1 FROM alerts WHERE due_at IS NOT NULL")


def test_taking_a_model_away_binds_the_next_call(team, worker):
    team.set(models=["local/mod*"])
    submit(team)
    worker.pay(claim := worker.claim())
    team.set(models=[])
    with pytest.raises(Forbidden, match="may not use local/model"):
        worker.pay(claim)


@pytest.mark.parametrize(("by", "name"), [("team", ""), ("user", "/maintainer"), ("batch", "/b1")])
def test_the_command_that_spend_prints_stops_the_spender(ledger, team, admin, worker, by, name):
    run = submit(team, batch=team.client().post("/batches")["batch"])
    worker.pay(claim := worker.claim())
    (spender,) = ledger.admin.get("/admin/spend", by=by)["spenders"]

    assert spender["name"] == team.name + name
    assert admin.json(*shlex.split(spender["stop"])[1:])["killed_steps"] == 1
    assert (worker.renew(claim), paused(team, run)) == (False, True)


def test_a_member_cannot_spend_from_a_colleagues_batch(team):
    batch = team.client("member", "ann").post("/batches", {"max_usd": 5})["batch"]

    with pytest.raises(Forbidden, match=f"Batch {batch} is ann's"):
        team.person("member", "bob").submit(batch=batch)
    assert team.person("member", "ann").submit(batch=batch)["batch"] == batch
