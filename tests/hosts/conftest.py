import pytest

import rsi_hosts

USERS = {"pi": "user", "omp": "omp_user", "claude": "claude_user", "codex": "codex_user"}


@pytest.fixture(params=["pi", "omp"])
def either(request, services):
    """A user of pi, and one of oh-my-pi."""
    return request.getfixturevalue(USERS[request.param])


@pytest.fixture(params=rsi_hosts.HOSTS)
def anyone(request, services):
    """A user of each host in turn."""
    return request.getfixturevalue(USERS[request.param])
