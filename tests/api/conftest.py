import pytest


@pytest.fixture
def empty(standing_ledger):
    database = standing_ledger.connect(standing_ledger.new_database("empty"))
    yield database
    database.engine.dispose()
