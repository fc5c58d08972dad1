import pytest

from rsi_core.harness.layout import LAYOUTS


@pytest.fixture(params=LAYOUTS)
def either(request, services):
    """A user of each host in turn."""
    return request.getfixturevalue("omp_user" if request.param == "omp" else "user")
