"""What a search's editors are shown and refused, and the lesson of its adoption. The agent is the fake one."""

from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.adoption.scenes import adopt_anyway, fake_run
from tests.ledger.seeding import LOAD_CHECKS, LOOPS, rollouts_pass_if

CHECK = "grep -q 'Fake rule' AGENTS.md || { echo \"error: 'NAME' was done without the checklist\"; exit 1; }"
TRAINING = {"weigh": "Weigh each parcel twice", "label": "Print a label for the crate"}
HELD_OUT = {"round": "Round the parcel prices to whole cents", "track": "Give every shipment a tracking code"}
COPY_LESSON = """
INSERT INTO lessons (team_id, run_id, domain, fake, cue, text, evidence, confidence, standing, basis)
SELECT team_id, run_id, domain, fake, '{}', '{}', evidence, confidence, 'earned', basis
FROM lessons ORDER BY id LIMIT 1 RETURNING id
"""


def test_an_editor_gets_one_cause_and_no_held_out_lesson_and_the_adoption_earns_a_lesson(
    user, worker, ledger
):
    worker.given = LOOPS | LOAD_CHECKS
    user.json("revert", fake_run(user, "--yes")["entry"], "--yes")
    ledger.sql(COPY_LESSON.format("weighing a parcel", "OF-TRAINING"))
    ledger.sql(COPY_LESSON.format(HELD_OUT["round"], "OF-HELD-OUT"))
    tasks = [
        Task(id=name, prompt=prompt, check=CHECK.replace("NAME", name), split=side)
        for side, own in (("training", TRAINING), ("held-out", HELD_OUT))
        for name, prompt in own.items()
    ]
    user.write("tasks.toml", suite.render(tasks))
    user.commit()
    worker.given = LOAD_CHECKS | rollouts_pass_if(lambda rules: "Fake rule" in rules)
    user.env["PI_RSI_FAKE_SCENARIO"] = "invalid-first"

    run = user.json("evolve", "--suite", "tasks.toml", "--max-rollouts", 32, "--fake")

    mission = user.show(run, "edit1.mission")
    assert all(f"error: '{name}' was done without the checklist" in mission for name in TRAINING)
    assert ("OF-TRAINING" in mission, "OF-HELD-OUT" in mission) == (True, False)
    assert "tests/fake.py" in user.show(run, "edit1.retry-mission")
    assert run["edits"][0]["cause"] == 'the check says "error: … was done without the checklist"'

    adopt_anyway(user)

    reflection = user.show(run, "reflect1.mission")
    before, after = reflection.split("## Before")[1].split("## After")
    assert ("Verifier: failed" in before, "Verifier: passed" in after, "+Fake rule 1" in after) == (True,) * 3
    assert not any(prompt in reflection for prompt in HELD_OUT.values())
    ((cue, basis),) = ledger.sql("SELECT cue, basis FROM lessons ORDER BY id DESC LIMIT 1")
    assert (cue in TRAINING.values(), basis) == (True, "its adoption won a trial")
