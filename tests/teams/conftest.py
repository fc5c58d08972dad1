import json
import os

import pytest

from rsi_cli.demo.script import respond
from rsi_cli.demo.server import ModelServer
from rsi_cli.tools import cache
from tests.support.ledger import METRICS_TOKEN
from tests.support.shared import Shared
from tests.support.teams import SLOTS, Team
from tests.support.users import User, next_looks
from tests.teams.listeners import Turnstile, Webhook


@pytest.fixture(scope="package")
def provider():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="package")
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture(scope="package")
def shared(tmp_path_factory, agent_path, provider, webhook):
    """`main` runs the agents. `adopter` has the adopt queue, and secrets of its own."""
    path = os.pathsep.join([agent_path, str(cache.folder() / "tools/openssh/bin")])
    settings = {
        "RSI_REQUESTS_PER_SECOND": "10000",
        "RSI_ALLOW_NETWORK": "1",
        "RSI_METRICS_TOKEN": METRICS_TOKEN,
        "RSI_WEBHOOK_URL": webhook.url,
    }
    with Shared(tmp_path_factory.mktemp("shared"), path, forked=True, **settings) as cluster:
        providers = dict.fromkeys(("local", "other"), provider.provider())
        (cluster.folder / "home/.pi/agent/models.json").write_text(json.dumps({"providers": providers}))
        cluster.push_secrets = cluster.folder / "push-secrets"
        for worker in (
            cluster.worker("main", SLOTS, "probe,edit", RSI_CONNECTIONS="local"),
            cluster.worker("adopter", 2, "adopt", RSI_SECRETS_DIR=str(cluster.push_secrets)),
        ):
            worker.ready()
        yield cluster


@pytest.fixture(autouse=True)
def _tidy(shared, provider):
    yield
    shared.admin.post("/admin/queues/stop", {"cancel": True, "waiting": True})
    shared.admin.post("/admin/queues/resume")
    shared.admin.post("/admin/cap", {"daily_usd": None})
    shared.admin.post("/admin/models", {"name": "local", "calls": None})
    # A worker that a test has killed would count as available for some seconds more.
    shared.sql("DELETE FROM workers WHERE name NOT IN ('main', 'adopter')")
    next_looks(shared, "NULL")
    provider.script = respond


@pytest.fixture
def team(shared):
    return Team(shared)


@pytest.fixture
def rival(shared):
    return Team(shared)


@pytest.fixture
def admin(shared, provider, tmp_path):
    """An admin's shell in the example project. With another RSI_TOKEN it is anyone's."""
    with User(shared, provider, tmp_path) as someone:
        yield someone


@pytest.fixture
def turnstile():
    with Turnstile() as server:
        yield server
