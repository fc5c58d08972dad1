"""A sandbox that fails says nothing about the agent."""

import pytest

from rsi_cli.demo import TASK
from tests.sandbox.scenes import sleepers, worker_above
from tests.support.users import eventually

pytestmark = pytest.mark.linux


def errors(user):
    latest = "SELECT id FROM steps WHERE run_id = (SELECT id FROM runs WHERE strpos(origin, %s) > 0)"
    query = f"SELECT error FROM attempts WHERE ending = 'errored' AND step_id IN ({latest})"
    return [error for (error,) in user.cluster.sql(query, str(user.folder))]


def test_a_verifier_whose_sandbox_does_not_start_has_errored(confined):
    confined.settings(verifier="echo works-only-once")

    confined.spawn("probe", "--fake", TASK)

    assert eventually(lambda: errors(confined))[0] == "The sandbox did not start: bwrap: out of order"


@pytest.mark.parametrize("generation", [0, 1], ids=["bubblewrap", "the watchdog"])
def test_a_verifier_whose_sandbox_is_killed_from_outside_has_errored(confined, mark, generation):
    confined.settings(verifier=f"sleep {mark}")
    confined.spawn("probe", "--fake", TASK)
    ancestors = eventually(lambda: sleepers(mark))[0].parents()
    below_the_worker = ancestors[: ancestors.index(worker_above(ancestors[0]))]

    below_the_worker[generation - 2].kill()

    assert "killed from outside" in eventually(lambda: errors(confined), 30)[0]
