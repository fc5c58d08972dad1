"""A search within its caps, with real decisions and given rollouts that cost a cent each."""

import re
from contextlib import suppress

import pytest

from rsi_api.ledger.runs import surfaces
from rsi_api.ledger.runs.attempts import LeaseLost
from rsi_core.errors import UsageError
from rsi_core.forecast.records import Effort, Rate, Sample
from rsi_core.harness import delta, diffs
from rsi_core.metering.prices import Prices
from rsi_core.runs.amending import Amended
from rsi_core.runs.steps import Rated
from tests.ledger.seeding import ASKED, LOAD_CHECKS
from tests.support.plans import PINNED, probed
from tests.web.scenes import Reader, link

CENT = Rate(
    model="local/model",
    prices=Prices(input=1, output=1),
    sample=Sample(basis="earlier_runs", size=1, effort=Effort(calls=1, input=10_000, seconds=10)),
)


@pytest.fixture
def search(team, worker):
    """Every task fails until the harness has an edit. In the trial, `helps` decides whether it passes then."""

    def start(max_rollouts=200, helps=True, forecast=None, sides=(4, 2), batch=None, wait=True, **settings):
        def paid(passed):
            def give(_session, claim):
                worker.pay(claim)
                return probed(passed(claim.step.spec)), {}

            return give

        def amend(session, claim):
            base = surfaces.base(session, claim.run)
            changes = base.changes_to(delta.apply(base, [delta.Append(base.rules, "List the folder first.")]))
            made = Amended(diff=diffs.unified(changes), fingerprint="same", size=1, **ASKED)
            return made, {f"{claim.step.spec.label}.changes": diffs.CHANGES.dump_json(changes)}

        worker.given = LOAD_CHECKS | {
            "forecast": lambda *_: (Rated(rates={"probe": CENT, "editor": CENT}, slots=2), {}),
            "snapshot": lambda _, claim: (PINNED.model_copy(update={"resolved": claim.run.resolved}), {}),
            "train": paid(lambda step: bool(step.edits)),
            "amend": amend,
            "rollout": paid(lambda step: helps and step.side == "candidate"),
        }
        fields = team.person().search(max_rollouts, "true", *sides)
        run = team.submit("evolve", fake=None, settings=settings, forecast=forecast, batch=batch, **fields)
        return team.ended(run) if wait else run

    return start


@pytest.fixture(params=["batch_usd", "monthly_usd", "daily_usd"])
def shared(request, ledger, team):
    """Sets a cap that runs share, and returns what a search under it is started with."""

    def cap(usd):
        if request.param == "batch_usd":
            return {"batch": team.client().post("/batches", {"max_usd": usd})["batch"]}
        ledger.admin.post(
            f"/admin/{'cap' if request.param == 'daily_usd' else f'teams/{team.name}'}", {request.param: usd}
        )
        return {}

    cap.code = request.param
    return cap


def resumed(team, run, **caps):
    team.client().post(f"/runs/{run['run']}/resume", {"overrides": [{"source": "the test", "values": caps}]})
    return team.ended(run)


def test_a_search_leaves_the_money_for_its_trial_whose_doubt_holds_the_candidate(team, search):
    run = search(helps=False, maxUsd=0.6)

    trial = run["trial"]
    assert (run["outcome"], run["selected"], trial["verdict"]) == ("pending", "evolved", "inconclusive")
    assert 14 <= trial["max_rollouts"] <= 60 - 100 * run["usd_by_role"]["search"]
    assert [task["id"] for task in trial["tasks"]] == ["t4", "t5"]
    assert run["hold"] == "no trial has proved a gain on held-out tasks"
    assert not team.review(run)["review"]["benefit"]["shown"]
    assert "+List the folder first." in team.client().get(f"/runs/{run['run']}/evidence/edit1")["text"]


def test_a_search_that_its_money_ends_goes_on_under_a_higher_cap_and_pays_for_nothing_twice(team, search):
    stopped = search(maxUsd=0.1)
    assert (stopped["outcome"], stopped["trial"], stopped["split"]["uses"]) == ("aborted_budget", None, 0)
    assert 0 < stopped["usd"] < 0.1
    assert "--max-usd" in stopped["next"]
    with pytest.raises(UsageError, match=r"Give --max-usd [\d.]+ or more") as refusal:
        resumed(team, stopped)

    run = resumed(team, stopped, maxUsd=float(re.search(r"--max-usd ([\d.]+)", str(refusal.value))[1]))

    assert (run["outcome"], run["hold"], run["trial"]["verdict"]) == ("pending", None, "better")
    assert run["usd_by_role"]["search"] == pytest.approx((run["rollouts"] - run["trial"]["rollouts"]) / 100)
    assert team.review(run)["review"]["benefit"]["shown"]


def test_searches_under_one_cap_each_leave_the_money_for_a_trial(team, worker, search, shared):
    under = shared(1)
    runs = [search(sides=(20, 2), wait=False, **under) for _ in range(2)]
    while side_by_side := worker.claim_all():
        for claim in side_by_side:
            # A verdict takes the trial's other rollouts away.
            with suppress(LeaseLost):
                worker.run(claim)

    for run in map(team.ended, runs):
        assert (run["outcome"], run["trial"]["verdict"]) == ("pending", "better")
        assert run["trial"]["max_rollouts"] <= 50 - 100 * run["usd_by_role"]["search"]
        assert any("cut the search short" in note for note in run["notes"])


def test_a_shared_cap_without_room_for_a_verdict_is_named_and_not_used_up(team, search, shared):
    under = shared(0.15)
    refused, stopped = search(forecast={}, **under), search(**under)

    for run in (refused, stopped):
        assert (run["outcome"], run["reason"]["code"]) == ("aborted_budget", shared.code)
    assert (refused["usd"], stopped["usd"]) == (0, 0.04)


def test_a_search_that_its_time_ends_names_a_cap_with_which_it_goes_on(ledger, team, worker, search):
    run = search(wait=False, maxRunMinutes=5)
    ledger.sql("UPDATE runs SET seconds = 240")
    stopped = team.ended(run)
    assert (stopped["outcome"], stopped["rollouts"]) == ("aborted_timeout", 4)

    with pytest.raises(UsageError, match=r"Give --max-minutes [\d.]+ or more") as refusal:
        resumed(team, stopped)

    minutes = float(re.search(r"--max-minutes ([\d.]+)", str(refusal.value))[1])
    assert resumed(team, stopped, maxRunMinutes=minutes)["outcome"] == "pending"


@pytest.mark.parametrize(
    ("cap", "outcome", "flag"),
    [
        ({"maxUsd": 0.1}, "aborted_budget", "--max-usd"),
        ({"maxRunMinutes": 1.5}, "aborted_timeout", "--max-minutes"),
    ],
)
def test_a_cap_without_room_for_a_verdict_is_refused_before_any_rollout(team, search, cap, outcome, flag):
    run = search(forecast={}, **cap)

    assert (run["outcome"], run["usd"], run["rollouts"]) == (outcome, 0, 0)
    assert "too low for a verdict" in run["reason"]["message"]
    assert flag in run["next"]
    assert [unit["work"] for unit in run["forecast"]["units"]] == ["probe", "editor"]
    assert f"Give {flag} " in run["reason"]["message"]
    reader = Reader(link(team.client()))
    page = reader.get(f"runs/{run['run']}")
    assert ("Give it a cap of" in page.text, flag in page.text) == (True, False)
    refused = reader.submit(page, 'id="resume"')
    assert (refused.status, flag in refused.text) == (400, False)


def test_a_required_saving_sets_aside_the_rollouts_and_the_money_that_could_show_it(team, search):
    team.set(require_trial="cheaper")
    refused = search(max_rollouts=90)
    assert (refused["outcome"], refused["usd"]) == ("failed", 0)
    assert "--max-rollouts 92 or more" in refused["reason"]["message"]

    # The money would pay for the search and a trial on passes.
    poor = search(max_rollouts=92, maxUsd=0.6)
    assert (poor["outcome"], poor["trial"]) == ("aborted_budget", None)


def test_too_few_tasks_or_rollouts_make_no_run(ledger, search):
    for asked, why in (({"sides": (4, 1)}, "too few tasks"), ({"max_rollouts": 20}, "rollouts are too few")):
        with pytest.raises(UsageError, match=why):
            search(**asked)
    assert ledger.sql("SELECT count(*) FROM runs") == [(0,)]
