"""How many steps a run on a suite has at once, and who gets a slot that it gives up."""

from datetime import timedelta

import pytest

from rsi_api.ledger.money import connections, spend
from rsi_core.metering.allowance import CallBounds
from rsi_core.trajectory import Usage
from tests.support.plans import ARRANGED, PINNED, probed
from tests.support.worker import Worker


@pytest.fixture
def worker(ledger):
    return Worker(ledger, slots=8)


def begin(team, worker, fake="valid", narrow=False, **settings):
    """Submit a trial, and claim as many of its rollouts as it may have."""
    team.submit("trial", fake, settings, **team.person().trial(200))
    claim = worker.claim()
    worker.finish(claim, PINNED.model_copy(update={"resolved": claim.run.resolved, "narrow": narrow}))
    worker.finish(worker.claim(), ARRANGED)
    return worker.claim_all()


def end(worker, running, count=1, cents=0):
    """End the oldest rollouts one by one, and fill the slots after each. Returns how many then run."""
    sizes = []
    for _ in range(count):
        worker.report()
        worker.pay(claim := running.pop(0), cents, "a/b")
        worker.finish(claim, probed(True))
        running += worker.claim_all()
        sizes.append(len(running))
    return sizes


def test_a_trial_fills_the_slots_unless_its_user_or_its_model_rules_that_out(ledger, team, worker):
    assert len(begin(team, worker, maxParallel=2)) == 2
    assert len(begin(team, worker, narrow=True)) == 2
    running = begin(team, worker)
    assert len(running) == 8
    Worker(ledger, "another", slots=4)
    assert end(worker, running) == [12]


def test_its_slots_go_to_the_teams_other_runs_and_batches_until_they_have_as_many(team, worker):
    running = begin(team, worker)
    batch = team.client().post("/batches")["batch"]
    for _ in range(5):
        team.submit(batch=batch)
    team.person("member", "colleague").submit()

    takers = []
    for claim in running[:6]:
        worker.finish(claim, probed(True))
        takers.append(worker.claim().run.number)

    assert takers == [7, 2, 3, 4, 1, 1]


def test_it_begins_only_what_its_cap_can_finish_and_keeps_to_a_connections_limit(ledger, team, worker):
    running = begin(team, worker, fake=None, maxUsd=0.13)
    # Without a forecast, nothing is known of a rollout's cost until one has ended.
    assert len(running) == 2
    ledger.sql("INSERT INTO connections (name, max_calls) VALUES ('a', 3) RETURNING name")
    assert end(worker, running, cents=1) == [3]
    ledger.sql("UPDATE connections SET max_calls = NULL RETURNING name")
    assert end(worker, running, 7, cents=1) == [5, 5, 4, 4, 3, 3, 2]


def test_it_narrows_while_its_provider_is_busy_and_then_widens_step_by_step(ledger, team, worker):
    running = begin(team, worker, fake=None)
    assert end(worker, running) == [8]
    with worker.database.transaction() as session:
        connections.report_fault(session, running[0].run, "a", "limited", timedelta(hours=1))
    assert end(worker, running, 3) == [7, 6, 5]

    ledger.sql("UPDATE connections SET resting_until = now() - interval '1 minute' RETURNING name")
    ledger.sql("UPDATE runs SET created_at = now() - interval '2 minutes' RETURNING id")
    assert end(worker, running, 4) == [6, 7, 8, 8]


def test_its_calls_wait_rather_than_take_a_lower_limit_than_two_steps_would_get(team, worker):
    running = begin(team, worker, maxUsd=2)
    bounds = CallBounds(
        input_tokens=1, input_usd=0, usd_per_output=2**-14, wanted=64_000, ample=2048, least=64
    )

    def reserve(claim):
        with worker.database.transaction() as session:
            return spend.reserve(session, claim, "a/b", bounds)

    first, second, third = map(reserve, running[:3])
    assert (first.limit, second.limit, third) == (16_384, 16_384, None)
    with worker.database.transaction() as session:
        spend.settle(session, first.call_id, Usage(1, 1, usd=0))
    assert reserve(running[2]).limit == 16_384
