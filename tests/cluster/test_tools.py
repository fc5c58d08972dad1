import os
import socket
import subprocess
from pathlib import Path

import pytest

from rsi_cli import tools
from tests.cluster.account import Account
from tests.support.users import eventually

INSTALL = """
import sys
from rsi_cli.tools import cache

script = 'touch "$0"; while [ -e "$HOME/hold" ]; do sleep 0.05; done'
prefix = cache.installed("tool", "a tool", ["sh", "-c", script, sys.argv[1]])
print(*(file.name for file in prefix.glob("[!.]*")))
"""


@pytest.fixture
def uncached(account: Account) -> Account:
    account.environment["XDG_CACHE_HOME"] = str(account.root / "cache")
    return account


def begin_install(user: Account, mark: str) -> subprocess.Popen[str]:
    """An install that goes on until the file `hold` is removed."""
    (user.root / "hold").touch()
    process = user.spawn(INSTALL, mark)
    eventually(lambda: any(user.root.rglob(mark)))
    return process


def queue_behind_install(user: Account, mark: str) -> str:
    """The marks in the tool's folder, as seen by a command that first had to wait."""
    with user.spawn(INSTALL, mark) as process:
        first_line = process.stderr.readline()
        (user.root / "hold").unlink()
        assert first_line.startswith("Waiting")
        return process.communicate()[0].strip()


def test_the_agents_folders_hold_everything_that_pi_needs(account: Account) -> None:
    environment = {"PATH": os.pathsep.join(map(str, tools.host_bin("pi"))), "HOME": str(account.root)}
    expected = {"pi": "1.10.0", "node": "v22.", "rg": "ripgrep", "fd": "fd"}
    for program, banner in expected.items():
        assert subprocess.check_output([program, "--version"], env=environment, text=True).startswith(banner)


def test_a_killed_install_is_redone_once_its_installer_has_gone(uncached: Account) -> None:
    with begin_install(uncached, "first") as first:
        first.kill()
    assert queue_behind_install(uncached, "second") == "second"
    assert uncached.python(INSTALL, "third") == "second"


def test_a_command_uses_the_install_that_another_began(uncached: Account) -> None:
    with begin_install(uncached, "first") as first:
        assert queue_behind_install(uncached, "second") == "first"
        assert first.communicate()[1] == "Fetching a tool (only this once)…\n"


def test_a_failed_download_names_the_tool_and_the_fix(uncached: Account) -> None:
    (uncached.home / "postgres").mkdir(parents=True)
    (uncached.home / "postgres" / "PG_VERSION").write_text("99\n")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        _, code, message = uncached.refusal(HTTPS_PROXY=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert code == "missing_program"
    assert "Could not fetch Postgres 99" in message
    assert "Check the network" in message


def test_wrappers_and_old_servers_are_passed_over(account: Account) -> None:
    account.with_program("initdb", "")
    account.with_program("postgres", "echo 'postgres (PostgreSQL) 17.1'")
    path = account.with_program("redis-server", "echo 'Redis server v=4.0.9'")
    code = "from rsi_cli import tools; print(tools.postgres_bin(), tools.redis_server(), sep='\\n')"
    assert [*map(Path, account.python(code, PATH=path).splitlines())] == [
        tools.postgres_bin(),
        tools.redis_server(),
    ]
