"""What `setup` reaches on a shared cluster."""

import pytest

from tests.sandbox.scenes import listening
from tests.support.teams import PAID

pytestmark = pytest.mark.linux


def fetching(server):
    return f"python3 -c 'import urllib.request as web; web.urlopen(\"{server.url}\")'"


def test_even_a_checkouts_setup_reaches_the_workers_loopback_only_where_an_admin_allows_it(shared, team):
    with listening() as private, listening() as allowed:
        message = team.ended(team.submit(settings={"setup": fetching(allowed)}))["reason"]["message"]

        assert "An admin can allow more with RSI_SETUP_ALLOW" in message
        assert allowed.seen == []

        # Only this worker has the connection `other`.
        worker = shared.worker(
            "open", 1, "probe", RSI_CONNECTIONS="other", RSI_SETUP_ALLOW=allowed.host
        ).ready()
        settings = dict.fromkeys(PAID, "other/model") | {
            "setup": f"{fetching(allowed)} && ! {fetching(private)}"
        }
        try:
            assert team.ended(team.submit(fake=None, settings=settings))["outcome"] == "probed"
        finally:
            worker.kill(whole=True)

    assert (len(allowed.seen), private.seen) == (1, [])
