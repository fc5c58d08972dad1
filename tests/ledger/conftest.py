import pytest

from tests.support.teams import Team
from tests.support.users import User


@pytest.fixture
def worker(ledger):
    # Imported here, so that a run of the quick tests loads neither the API nor the worker.
    from tests.ledger.seeding import Seeder

    return Seeder(ledger)


@pytest.fixture
def team(ledger, worker):
    """Whenever it waits, as in `ended`, `review` and `approve`, the worker runs every step that is ready."""
    return Team(ledger, worker.work)


@pytest.fixture
def rival(ledger, worker):
    return Team(ledger, worker.work)


@pytest.fixture
def admin(ledger, model, tmp_path):
    """An admin's shell in the example project. With another RSI_TOKEN it is anyone's."""
    with User(ledger, model, tmp_path) as someone:
        yield someone
