import pytest

import rsi_hosts

USERS = {"pi": "user", "omp": "omp_user"}


@pytest.fixture(params=rsi_hosts.HOSTS)
def either(request, services):
    """A user of each host in turn."""
    return request.getfixturevalue(USERS[request.param])
