"""A search whose workers are killed at random points."""

import random

from tests.faults.scenes import die, ended
from tests.support.users import eventually
from tests.trials.scenes import HAS_FAKE_RULE

MOST = 32
OF_RUN = "FROM steps s JOIN runs r ON r.id = s.run_id WHERE origin = %s"
ENDINGS = (
    f"SELECT name, ARRAY(SELECT ending FROM attempts WHERE step_id = s.id ORDER BY id) {OF_RUN} ORDER BY s.id"
)


def test_a_search_that_is_killed_at_random_points_ends_with_no_step_repeated(shared, submitter):
    chance = random.Random(seed := random.randrange(2**31))
    print("seed", seed)
    run = submitter.submit("evolve", **submitter.search(MOST, HAS_FAKE_RULE))
    worker = shared.worker(slots=2)

    def begun():
        return sum(bool(endings) for _, endings in shared.sql(ENDINGS, run["project"]))

    # The whole run has over 30 steps. These points fall into its start, its races and its trial.
    for number, point in enumerate(chance.randrange(first, first + 6) for first in (2, 9, 16, 23)):
        eventually(lambda point=point: begun() >= point, pause=0.02)
        family = worker.family()
        worker.kill(whole=True)
        die(family)
        if number % 2:
            # Resuming discards all that the plan has summed up.
            for verb in ("stop", "resume"):
                submitter.client.post(f"/runs/{run['run']}/{verb}")
        shared.sql("UPDATE attempts SET lease_until = now() WHERE ending IS NULL")
        worker.start()

    last = ended(submitter, run)
    steps = dict(shared.sql(ENDINGS, run["project"]))
    assert (last["outcome"], last["selected"], last["trial"]["verdict"]) == ("pending", "evolved", "better")
    assert any(ending in ("lost", "cancelled") for endings in steps.values() for ending in endings[:-1])
    assert {name: endings for name, endings in steps.items() if "done" in endings[:-1]} == {}
    # Nor was any work done again under another name.
    asked = shared.sql(f"SELECT (given->>'rollout')::int {OF_RUN} AND s.kind = 'train'", run["project"])
    assert sorted(asked) == [(number,) for number in range(len(asked))]
    assert len(asked) + last["trial"]["rollouts"] == last["rollouts"] <= MOST
    assert last["split"]["uses"] == 1
