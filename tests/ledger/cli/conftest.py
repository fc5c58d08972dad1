import pytest

from tests.support.teams import Team
from tests.support.users import User


@pytest.fixture
def user(ledger, worker, model, tmp_path, agent_path):
    """An admin who stands in the example project. The worker runs their steps on a thread, with their pi."""
    with worker.working(), User(ledger, model, tmp_path) as someone:
        someone.env["PATH"] = agent_path
        worker.shell = {name: value for name, value in someone.env.items() if not name.startswith("RSI_")}
        yield someone


@pytest.fixture
def team(ledger):
    """It leaves its steps to the thread that `user` starts."""
    return Team(ledger)
