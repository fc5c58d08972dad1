import secrets

import pytest

from rsi_cli import tools
from tests.sandbox.scenes import script, sleepers
from tests.support.users import Cluster, User

BREAKING = """
case "$*" in *works-only-once*) mkdir {flag} 2>/dev/null || {{ echo 'bwrap: out of order' >&2; exit 1; }} esac
exec {real} "$@"
"""


@pytest.fixture(scope="package")
def strict_cluster(tmp_path_factory, agent_path):
    """Its worker has small limits, allows no network, and has a bubblewrap that a test can break."""
    limits = {"MEMORY_MB": "400", "PROCESSES": "40", "DISK_MB": "64", "OUTPUT_MB": "8"}
    settings = {f"RSI_MAX_{name}": value for name, value in limits.items()}
    folder = tmp_path_factory.mktemp("strict")
    bwrap = script(folder / "bwrap", BREAKING.format(flag=folder / "used", real=tools.bubblewrap()))
    with Cluster(folder, agent_path, RSI_ALLOW_NETWORK="0", RSI_BWRAP=str(bwrap), **settings) as running:
        yield running


@pytest.fixture
def confined(strict_cluster, model, tmp_path):
    with User(strict_cluster, model, tmp_path) as someone:
        yield someone


@pytest.fixture
def mark():
    """A number of seconds to sleep, by which a test knows its own processes."""
    seconds = f"600.{secrets.randbelow(10**12)}"
    yield seconds
    for process in sleepers(seconds):
        process.kill()
