"""Postgres refuses root, and must run for root all the same."""

import stat
import sys

import pytest

from tests.cluster.account import Account, processes

pytestmark = [pytest.mark.root, pytest.mark.skipif(sys.platform != "linux", reason="needs util-linux")]

DOCKERS_CAPABILITIES = (
    "-all,+audit_write,+chown,+dac_override,+fowner,+fsetid,+kill,+mknod,+net_bind_service,+net_raw,"
    "+setfcap,+setgid,+setpcap,+setuid,+sys_chroot"
)


def test_root_keeps_its_data_and_a_fetched_postgres_when_it_moves_into_a_container(account: Account) -> None:
    account.root.chmod(0o700)
    account.cluster("up")
    account.sql("CREATE TABLE kept AS SELECT 1 AS one")
    account.cluster("down")

    account.prefix = ["setpriv", f"--bounding-set={DOCKERS_CAPABILITIES}"]
    status = account.cluster("up", PATH=account.with_program("unshare", "exit 1"))
    assert processes(status)["postgres"].username() == "nobody"
    assert account.sql("SELECT one FROM kept") == 1
    assert account.sql("SHOW server_version").startswith("17.")
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (account.root, account.home)} == {0o700}


def test_root_without_any_way_to_be_someone_else_is_told_what_to_do(account: Account) -> None:
    account.with_program("unshare", "exit 1")
    status, _, message = account.refusal(PATH=account.with_program("setpriv", "exit 1"))
    assert status == 4
    assert "as an ordinary user" in message
