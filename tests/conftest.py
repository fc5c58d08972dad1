import gc
import os
import signal
import sys
from pathlib import Path

import pytest

from rsi_cli import tools
from rsi_cli.demo.server import ModelServer
from tests.support import launchers
from tests.support.hosts import ClaudeUser, CodexUser
from tests.support.omp import OmpUser
from tests.support.users import Cluster, NoCluster, User

pytest_plugins = ["pytester", "tests.support.tiers"]
SYSTEM_FOLDERS = ["/usr/local/bin", "/usr/bin", "/bin", str(Path(sys.executable).parent)]
# These hold the longest tests. One of them that began last would keep the suite running on one core.
LONGEST_FILES = {"test_bad_minutes.py", "test_first_steps.py", "test_packaging.py"}
# Its `cluster` is another one. Near the end of a run, several processes would share its tests, and each start that.
OWN_CLUSTER = {"test_without.py"}
# `either` and `anyone` request the cluster only as they run.
SHARING = {"cluster", "either", "anyone"}


def pytest_configure():
    gc.set_threshold(50_000)
    # A suite that is started in the background ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # The modules and the tests stay to the end, so no later collection need look at them.
    gc.freeze()


def _place(item):
    """A process keeps its cluster to the end, and an idle one polls. So the tests that share it go last."""
    first = item.path.name in LONGEST_FILES | OWN_CLUSTER
    return not first, not SHARING.isdisjoint(item.fixturenames)


def pytest_collection_modifyitems(items):
    items.sort(key=_place)
    lacking = {"root": os.geteuid() != 0, "linux": sys.platform != "linux"}
    for item in items:
        for need in (need for need, lacks in lacking.items() if lacks and item.get_closest_marker(need)):
            item.add_marker(pytest.mark.skip(reason=f"left out because it needs {need}; CI runs it"))


@pytest.fixture(scope="session")
def agent_path(services, tmp_path_factory):
    """A PATH with pi, Node and the system's programs."""
    path = os.pathsep.join(map(str, [*tools.host_bin("pi"), *SYSTEM_FOLDERS]))
    return f"{launchers.pi_bin(tmp_path_factory.mktemp('pi'), path)}{os.pathsep}{path}"


@pytest.fixture(scope="session")
def omp_path(agent_path, tmp_path_factory):
    """The same, with oh-my-pi and bun."""
    path = os.pathsep.join([*map(str, tools.host_bin("omp")), agent_path])
    return f"{launchers.omp_bin(tmp_path_factory.mktemp('omp'), path)}{os.pathsep}{path}"


@pytest.fixture(scope="session")
def claude_path(services):
    """A PATH with Claude Code and the system's programs."""
    return os.pathsep.join(map(str, [*tools.host_bin("claude"), *SYSTEM_FOLDERS]))


@pytest.fixture(scope="session")
def codex_path(services):
    return os.pathsep.join(map(str, [*tools.host_bin("codex"), *SYSTEM_FOLDERS]))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, agent_path):
    """One local cluster for all the tests that do it no harm."""
    with Cluster(tmp_path_factory.mktemp("cluster"), agent_path) as running:
        yield running


@pytest.fixture(scope="session")
def standing_ledger(tmp_path_factory, services):
    # Imported here, so that a run of a few quick tests loads neither the API nor the worker.
    from tests.support.ledger import Ledger

    with Ledger(tmp_path_factory.mktemp("ledger"), os.pathsep.join(SYSTEM_FOLDERS)) as running:
        yield running


@pytest.fixture(scope="session")
def gitea(tmp_path_factory, services):
    """One Gitea for all tests. Each makes repositories of its own."""
    from tests.support.gitea import Gitea

    with Gitea(tmp_path_factory.mktemp("gitea")) as running:
        yield running


@pytest.fixture
def ledger(standing_ledger):
    """An empty ledger behind the real API. `tests/ledger/conftest.py` adds teams to it."""
    return standing_ledger.reset()


@pytest.fixture
def worker(ledger):
    from tests.support.worker import Worker

    return Worker(ledger)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def user(cluster, model, tmp_path):
    """Someone who stands in the example project, and whose pi knows the scripted model."""
    with User(cluster, model, tmp_path) as someone:
        yield someone


@pytest.fixture
def omp_user(cluster, model, tmp_path, omp_path):
    """The same person with oh-my-pi, whose project has `.omp/` in place of `.pi/`."""
    with OmpUser(cluster, model, tmp_path, omp_path) as someone:
        yield someone


@pytest.fixture
def claude_user(cluster, model, tmp_path, claude_path):
    """The same person with Claude Code, whose project has `CLAUDE.md` and `.rsi/`."""
    with ClaudeUser(cluster, model, tmp_path, claude_path) as someone:
        yield someone


@pytest.fixture
def codex_user(cluster, model, tmp_path, codex_path):
    """The same person with Codex, whose project has `AGENTS.md` and `.rsi/`."""
    with CodexUser(cluster, model, tmp_path, codex_path) as someone:
        yield someone


@pytest.fixture
def claude_alone(model, tmp_path, claude_path):
    """`claude_user` without a cluster, for `tests.support.direct.start` and for commands that need none."""
    with ClaudeUser(NoCluster(tmp_path), model, tmp_path, claude_path) as someone:
        yield someone


@pytest.fixture
def codex_alone(model, tmp_path, codex_path):
    with CodexUser(NoCluster(tmp_path), model, tmp_path, codex_path) as someone:
        yield someone
