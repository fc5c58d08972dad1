"""Workers that share no network and no folder."""

import os
import signal

import pytest

from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import attempts as ledger
from rsi_core.runs.steps import Probed
from tests.faults.networks import STORES, Machine, private_network
from tests.faults.scenes import ENDLESS, agents, attempts, die, ended, logged
from tests.support.shared import Shared
from tests.support.submitter import Submitter
from tests.support.users import eventually, fetch_servers

pytestmark = [pytest.mark.root, pytest.mark.linux]


def test_a_worker_that_is_cut_off_loses_its_agent_then_its_step_and_works_on_once_it_is_back(
    tmp_path, agent_path
):
    fetch_servers()
    with (
        private_network(),
        Machine(1) as one,
        Machine(2) as two,
        Shared(tmp_path, agent_path, host=STORES, RSI_LEASE_SECONDS="10") as shared,
    ):
        first = shared.worker("first", prefix=one.prefix(tmp_path), **ENDLESS)
        submitter = Submitter(shared.admin)
        run = submitter.submit()
        agents(first)
        second = shared.worker("second", queues="probe", prefix=two.prefix(tmp_path)).ready()
        ((stale,),) = shared.sql("SELECT id FROM attempts WHERE ending IS NULL")
        for kind in ("net", "mnt"):
            assert (
                len(
                    {os.readlink(f"/proc/{each.child.pid}/ns/{kind}") for each in (first, second, shared.api)}
                )
                == 3
            )
        assert not (tmp_path / "workers").exists()

        programs = first.family()[1:]
        one.cable("down")
        die(programs)

        assert shared.sql("SELECT lease_until > now(), ending FROM attempts WHERE id = %s", stale) == [
            (True, None)
        ]
        assert ended(submitter, run)["outcome"] == "probed"
        recorded = shared.sql("SELECT name, state, recorded FROM steps ORDER BY id")

        one.cable("up")
        eventually(lambda: any(line["message"] == "interrupted" for line in logged(first)))
        # Its agent was killed, so the result that it might have had is handed in for it.
        database = Database(shared.database_url, print)
        late = Probed(status="passed", turns=1, seconds=1, tool_calls=0, tool_errors=0, rework=0)
        with pytest.raises(ledger.LeaseLost), database.transaction() as session:
            ledger.finish(session, stale, late, {}, [], 0)
        database.engine.dispose()
        first.send(signal.SIGTERM)
        assert first.child.wait(60) == 0
        assert attempts(shared, run, "probe:ref0") == ["lost", "done"]
        assert shared.sql("SELECT name, state, recorded FROM steps ORDER BY id") == recorded

        # Neither takes the other's queue, so a loop needs both.
        shared.worker("first", queues="edit", prefix=one.prefix(tmp_path))
        loop = ended(submitter, submitter.submit("loop"))
        assert (loop["outcome"], loop["identity_holds"]) == ("pending", True)
