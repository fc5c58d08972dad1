from collections.abc import Iterator

import pytest

from tests.cluster.account import Account
from tests.support.users import fetch_servers


@pytest.fixture(scope="session", autouse=True)
def _servers(services: None) -> None:
    """Fetched here, because an account lacks the proxy and certificate settings that a download may need."""
    fetch_servers()


@pytest.fixture
def account(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    account = Account(tmp_path_factory.mktemp("user"))
    yield account
    if (account.home / "supervisor.pid").exists():
        account.cluster("down")


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    """One awkward user for a whole module, because each start takes seconds."""
    account = Account(tmp_path_factory.mktemp("user"), home=f"état d'été 状態/{'long ' * 25}rsi")
    account.root.chmod(0o700)
    account.environment |= {"LC_ALL": "xx_XX.ISO-8859-1"}
    yield account
    account.cluster("down")
