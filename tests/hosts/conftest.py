import pytest

import rsi_hosts


@pytest.fixture(params=rsi_hosts.HOSTS)
def either(request, services):
    """A user of each host in turn."""
    return request.getfixturevalue("omp_user" if request.param == "omp" else "user")
