from collections.abc import Iterator

import pytest

from rsi_cli import tools
from tests.cluster.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def _servers() -> None:
    """Fetched here, because a sandbox lacks the proxy and certificate settings that a download may need."""
    tools.postgres_bin()
    tools.redis_server()


@pytest.fixture
def sandbox(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Sandbox]:
    sandbox = Sandbox(tmp_path_factory.mktemp("user"))
    yield sandbox
    if (sandbox.home / "supervisor.pid").exists():
        sandbox.cluster("down")


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Sandbox]:
    """One awkward user for a whole module, because each start takes seconds."""
    sandbox = Sandbox(tmp_path_factory.mktemp("user"), home=f"état d'été 状態/{'long ' * 25}rsi")
    sandbox.root.chmod(0o700)
    sandbox.environment |= {"LC_ALL": "xx_XX.ISO-8859-1"}
    yield sandbox
    sandbox.cluster("down")
