"""A delivery into a checkout that is cut off, or that meets another."""

import itertools
import signal
import sys
from pathlib import Path

import psutil
import pytest

from rsi_core.errors import Refused
from tests.adoption.scenes import FAKE_SKILL, fake_run, read, states
from tests.support import preloaded
from tests.support.users import eventually

KILLED = str(Path(__file__).with_name("killed.py"))


def is_killed(user, changes, *args):
    done = preloaded.run(args, user.env | {"KILL_AT": str(changes)}, user.cwd, KILLED)
    assert done.returncode in (0, -signal.SIGKILL), done
    assert "Traceback" not in done.stderr
    return done.returncode != 0


def test_an_adoption_or_a_revert_that_is_killed_at_any_point_is_finished_by_running_it_again(user):
    user.settings(verifier=None)
    before = user.tree()
    adopted = fake_run(user, "--yes")
    after, kills = user.tree(), []
    for changes in itertools.count():
        cut = []
        for command, wanted in ((["revert", adopted["entry"]], before), (["adopt", "--yes"], after)):
            if is_killed(user, changes, *command):
                cut.append(command[0])
                user.json(*command[:1] if command[0] == "adopt" else command)
            assert user.tree() == wanted, (command, changes)
        kills += cut
        if not cut:
            break
    assert min(kills.count("adopt"), kills.count("revert")) >= 5
    assert states(user) == ["delivered"] * (2 * changes + 3)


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
