import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from rsi_cli import tools
from tests.cluster.account import Account, processes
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
    assert "set RSI_POSTGRES_BIN" in message


def test_servers_on_the_path_are_not_used(account: Account) -> None:
    account.with_program("initdb", "")
    account.with_program("postgres", "echo 'postgres (PostgreSQL) 17.1'")
    path = account.with_program("redis-server", "echo 'Redis server v=8.0.0'")
    code = "from rsi_cli import tools; print(tools.postgres_bin(), tools.redis_server(), sep='\\n')"
    assert [*map(Path, account.python(code, PATH=path).splitlines())] == [
        tools.postgres_bin(),
        tools.redis_server(),
    ]


@pytest.mark.parametrize("variable", ["RSI_POSTGRES_BIN", "RSI_REDIS_BIN"])
@pytest.mark.parametrize("program", ["old-server", "no-such-server"])
def test_a_named_server_that_is_old_or_missing_is_refused(
    account: Account, variable: str, program: str
) -> None:
    path = account.with_program("old-server", "echo 'server v=4.0.9'")
    _, code, message = account.refusal(PATH=path, **{variable: program})
    assert code == "settings"
    assert variable in message
    assert program in message


def test_a_wrapper_in_place_of_postgres_is_refused(account: Account) -> None:
    path = account.with_program("wrapper", "echo 'postgres (PostgreSQL) 17.1'")
    _, code, message = account.refusal(PATH=path, RSI_POSTGRES_BIN="wrapper")
    assert (code, "has no initdb" in message) == ("settings", True)


def test_data_that_another_major_version_made_still_opens(account: Account) -> None:
    fetched = tools.postgres_bin(15)
    shutil.copytree(fetched.parent, system := account.root / "system", symlinks=True)
    account.cluster("up", RSI_POSTGRES_BIN=str(system / "bin/postgres"), LC_ALL="de_DE.ISO-8859-1")
    account.sql("CREATE TABLE kept AS SELECT 'é' AS letter")
    account.cluster("down")

    def server() -> Path:
        program = processes(account.cluster("up"))["postgres"].cmdline()[0]
        assert account.sql("SELECT letter FROM kept") == "é"
        account.cluster("down")
        return Path(program)

    assert "Postgres 15 made" in account.refusal(RSI_POSTGRES_BIN=str(tools.postgres_bin() / "postgres"))[2]
    assert server() == system / "bin/postgres"
    shutil.rmtree(system)
    assert server() == fetched / "postgres"
