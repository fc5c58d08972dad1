import pytest

from tests.gateway.scenes import without_verifier


@pytest.fixture
def user(user):
    return without_verifier(user)
