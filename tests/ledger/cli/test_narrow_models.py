"""A model that may answer one call at a time keeps a trial from using the free slots."""

from tests.ledger.seeding import rollouts_pass_if
from tests.trials.scenes import add_rule, write_suite


def test_a_trial_on_a_free_model_has_two_steps_at_a_time_in_its_notes_and_its_forecast(user, worker, model):
    user.models(local=model.provider(cost={"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}))
    worker.given = rollouts_pass_if(lambda _rules: True)
    write_suite(user, "true")
    user.commit()
    add_rule(user, "Be brief.")

    run = user.json("trial", "--against", "HEAD", "--max-rollouts", 6)

    assert any("local/model is free" in note and "2 steps at a time" in note for note in run["notes"])
    assert (run["forecast"]["slots"], run["forecast"]["minutes"]) == (3, 18)
    assert worker.ledger.sql("SELECT max_parallel FROM runs") == [(2,)]
