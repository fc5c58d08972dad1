"""Work that had to be repeated after a worker's long pause is shown. tests/cli/test_doctor.py has a short one."""

import pytest

from rsi_cli.demo.messages import Call, Reply
from tests.gateway.scenes import frozen, looking
from tests.support.users import eventually, statuses


def test_an_interrupted_attempt_is_shown_as_a_retry_with_its_cost(user, model, cluster):
    model.script = lambda request: Reply(calls=[Call("bash", {"command": "sleep 600"})])
    run = user.json("probe", "--detach", "Look around.")
    wasted = user.until(run, lambda status: status["usd"])["usd"]
    model.script = looking(0)

    with frozen(cluster):
        eventually(lambda: cluster.sql("SELECT 1 FROM attempts WHERE ending IS NULL") == [])

    ended = user.ended(run)
    assert (statuses(ended), ended["retries"]) == ({"ref0": "unverified"}, 1)
    assert ended["repeated_usd"] == pytest.approx(wasted)
    assert ended["usd"] == pytest.approx(model.usd)
    assert "of which repeated" in user.run("status").out
