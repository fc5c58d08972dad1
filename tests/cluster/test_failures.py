"""A cluster that cannot start says why, and leaves nothing running."""

import pytest

from tests.cluster.account import Account
from tests.support.users import eventually


def test_a_server_that_never_starts_is_named_with_its_last_words(account: Account) -> None:
    script = '[ "$1" = --version ] && exec echo "Redis server v=7.0.0"; echo "out of order"; exit 7'
    path = account.with_program("redis-server", script)
    status, code, message = account.refusal(PATH=path, RSI_REDIS_BIN="redis-server")
    assert (status, code) == (4, "unreachable")
    for part in ("redis failed to start", "status 7", "out of order", "rsi cluster logs redis"):
        assert part in message
    eventually(lambda: not account.survivors())


def test_a_worker_that_never_starts_fails_the_waiting_command(account: Account) -> None:
    broken = account.with_modules({"rsi_worker/__init__.py": "raise ImportError('a broken install')"})
    _, code, message = account.refusal(PYTHONPATH=broken)
    assert code == "unreachable"
    assert "worker failed to start" in message
    assert "a broken install" in message
    eventually(lambda: not account.survivors())


@pytest.mark.parametrize(("name", "value"), [("RSI_SLOTS", "0"), ("RSI_IDLE_SECONDS", "soon")])
def test_a_bad_number_is_refused_before_anything_starts(account: Account, name: str, value: str) -> None:
    status, code, message = account.refusal(**{name: value})
    assert (status, code) == (2, "settings")
    assert name in message
    assert not (account.home / "postgres").exists()


def test_a_damaged_data_folder_is_never_replaced(account: Account) -> None:
    remains = account.home / "postgres" / "base"
    remains.mkdir(parents=True)
    assert "move it away" in account.refusal()[2]
    assert remains.exists()


@pytest.mark.root
@pytest.mark.parametrize("size", ["4k", "8m"])
def test_a_full_disk_is_reported_as_such(account: Account, size: str) -> None:
    account.home.mkdir()
    mount = f'mount -t tmpfs -o size={size},mode=700 tmpfs "$RSI_HOME" && exec "$@"'
    account.prefix = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    _, code, message = account.refusal()
    assert code == "disk_full"
    assert str(account.home) in message
