import pytest

from tests.support.shared import Shared
from tests.support.submitter import Submitter


@pytest.fixture(scope="package")
def standing(tmp_path_factory, agent_path):
    with Shared(tmp_path_factory.mktemp("faults"), agent_path, forked=True) as running:
        yield running


@pytest.fixture
def shared(standing):
    """Stores and an API with no work. Whatever else the test starts is ended after it."""
    before = len(standing.services)
    yield standing
    while len(standing.services) > before:
        standing.services.pop().kill(whole=True)
    # A killed worker would count as available for some seconds more.
    standing.sql("DELETE FROM workers")
    standing.admin.post("/admin/queues/stop", {"cancel": True, "waiting": True})
    standing.admin.post("/admin/queues/resume")


@pytest.fixture
def submitter(shared):
    return Submitter(shared.client(shared.token(shared.team())))
