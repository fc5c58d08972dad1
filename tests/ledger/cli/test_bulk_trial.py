"""What `rsi bulk trial` must not pay for."""

from rsi_core.runs.steps import CrossChecked
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.bulk.fleet import bulk, by_name, listed, repository
from tests.ledger.cli.test_bulk_apply import RULE, edits
from tests.ledger.cli.test_several_hosts import give
from tests.ledger.seeding import LOAD_CHECKS, rollouts_pass_if
from tests.support.worker import PROBED
from tests.trials.scenes import PATH

SUITE = {PATH: suite.render([Task(id=f"t{n}", prompt=f"Weigh {n}.", check="true") for n in range(2)])}
TRIAL = "trial", "b1", "--yes", "--max-usd", 50, "--max-rollouts", 20
PASSING = LOAD_CHECKS | rollouts_pass_if(lambda rules: RULE in rules)


def test_a_stopped_trial_goes_on_if_it_has_spent_and_is_replaced_once_if_not(user, worker, ledger):
    def pay_and_stop(_session, claim):
        worker.pay(claim)
        ledger.client().post("/batches/b2/stop")
        return PROBED, {}

    worker.given |= LOAD_CHECKS | {"rollout": pay_and_stop}
    paid, unpaid = (repository(user, name, SUITE, requireBetter=True) for name in ("paid", "unpaid"))
    bulk(user, "apply", *edits(user), listed(user, paid, unpaid), code=3)
    assert bulk(user, *TRIAL, code=1)["trials"]["results"] == {"stopped": 2}

    worker.given |= PASSING
    again = bulk(user, *TRIAL, code=3)
    assert [each["message"] for each in again["refused"]] == [
        "Its trial in run 4 was cut short. Run `rsi bulk retry b2 --stopped`."
    ]
    assert by_name(bulk(user, "report", "b3"), "result") == {"unpaid": "better"}
    assert bulk(user, "retry", "b2", "--stopped", code=1)["results"] == {"better": 1, "stopped": 1}
    assert bulk(user, "adopt", "b1", "--yes")["counts"] == {"adopted": 2}


def test_a_detached_trial_gets_its_rows_setup_and_leaves_the_gate_to_a_later_command(user, worker, ledger):
    worker.given |= PASSING
    shop = repository(user, "shop", SUITE, requireBetter=True)
    applied = bulk(user, "apply", *edits(user), listed(user, "repo,setup", f"{shop},make deps"), code=3)
    assert applied["next"] == "rsi bulk trial b1"
    begun = bulk(user, *TRIAL, "--detach")
    assert (begun["trials"]["batch"], begun["next"]) == ("b2", "rsi bulk status --watch b2")
    assert bulk(user, "status", "--watch")["results"] == {"better": 1}
    assert ledger.sql("SELECT in_force->'settings'->>'setup' FROM runs WHERE kind = 'trial'") == [
        ("make deps",)
    ]
    assert bulk(user, "adopt", "b1", "--yes")["counts"] == {"adopted": 1}


def test_a_change_that_another_host_would_lose_by_is_not_tried(user, worker):
    lost = {"path": "CLAUDE.md", "why": "it would hide CLAUDE.md", "fix": "Link them."}
    worker.given |= PASSING | {"crosscheck": lambda *_: (CrossChecked(reached=0, missed=[], lost=[lost]), {})}
    give(worker, "pi", "codex")
    shop = repository(user, "shop", SUITE, requireBetter=True, host="pi", hosts=["pi", "codex"])
    bulk(user, "apply", *edits(user), listed(user, shop), code=3)
    batch = bulk(user, *TRIAL, code=3)
    assert (batch["trials"], "it would hide CLAUDE.md" in batch["refused"][0]["message"]) == (None, True)
