"""A delivery into a checkout that is cut off, or that meets another."""

import signal
import sys

import psutil
import pytest

from rsi_core.errors import Refused
from tests.adoption.scenes import FAKE_SKILL, KILLED, fake_run, is_killed, read, states
from tests.ledger.seeding import LOOPS
from tests.support.users import eventually


@pytest.fixture(autouse=True)
def seeded(worker):
    worker.given = LOOPS


def test_an_adoption_or_a_revert_that_is_killed_is_finished_by_running_it_again(user):
    user.settings(verifier=None)
    before = user.tree()
    adopted = fake_run(user, "--yes")
    after = user.tree()
    # Early and late in the writing. `tests/adoption/test_killed_writes.py` tries every point.
    for changes in (1, 4):
        assert is_killed(user, changes, "revert", adopted["entry"])
        user.json("revert", adopted["entry"])
        assert user.tree() == before, changes
        assert is_killed(user, changes, "adopt", "--yes")
        user.json("adopt")
        assert user.tree() == after, changes
    assert states(user) == ["delivered"] * 5


def test_a_cut_off_delivery_gives_way_to_an_edit_and_is_made_once_when_two_commands_race(user):
    user.settings(verifier=None)
    fake_run(user)
    before, rules = user.tree(), read(user)
    assert is_killed(user, 4, "adopt", "--yes")
    assert user.tree() != before
    user.write("AGENTS.md", f"Mine.\n{rules}")
    assert "AGENTS.md changed after the approval" in user.error("adopt", code=3)
    user.write("AGENTS.md", rules)
    assert user.tree() == before

    first = user.spawn(
        "adopt", "--yes", program=[sys.executable, "-P", KILLED], KILL_AT="4", KILL_WITH="SIGSTOP"
    )
    eventually(lambda: psutil.Process(first.pid).status() == psutil.STATUS_STOPPED)
    second = user.spawn("adopt", "--yes")
    assert any("Waiting" in line for line in second.stderr)
    first.send_signal(signal.SIGCONT)
    assert [user.finish(child).code for child in (first, second)] == [0, 0]
    assert (user.project / FAKE_SKILL).exists()
    assert states(user) == ["abandoned", "delivered"]

    # A new run's adoption must not land on top of half a revert.
    assert is_killed(user, 2, "revert", user.json("status")["entry"])
    fake_run(user, "--yes")
    assert states(user) == ["abandoned", "delivered", "delivered", "delivered"]


def test_half_a_delivery_holds_up_other_commands_until_it_is_withdrawn_in_its_checkout(user, ledger):
    user.settings(verifier=None)
    older = fake_run(user, "--yes", task="older")
    run, before = fake_run(user), user.tree()
    assert is_killed(user, 3, "adopt", "--yes")
    half = user.tree()

    assert "is not finished" in user.error("revert", older["adoption"], code=3)
    with pytest.raises(Refused, match="has begun to write"):
        ledger.client().post(f"/runs/{run['run']}/withdrawals")
    assert before != half == user.tree()
    user.json("withdraw")
    assert (states(user), user.tree()) == (["delivered", "withdrawn"], before)
