"""Postgres refuses root, and must run for root all the same."""

import os
import pwd
import shlex
import stat
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pytest

import rsi_cli
from rsi_cli import tools
from rsi_cli.tools import cache
from tests.cluster.account import Account, processes

pytestmark = [pytest.mark.root, pytest.mark.skipif(sys.platform != "linux", reason="needs util-linux")]

DOCKERS_CAPABILITIES = (
    "-all,+audit_write,+chown,+dac_override,+fowner,+fsetid,+kill,+mknod,+net_bind_service,+net_raw,"
    "+setfcap,+setgid,+setpcap,+setuid,+sys_chroot"
)


def test_root_keeps_its_data_and_a_fetched_postgres_when_it_moves_into_a_container(account: Account) -> None:
    fetched = tools.postgres_bin(17)
    account.root.chmod(0o700)
    account.cluster("up", PATH=f"{fetched}{os.pathsep}{account.environment['PATH']}")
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


def test_an_ordinary_user_runs_a_cluster() -> None:
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as root:
        os.chown(root, nobody.pw_uid, nobody.pw_gid)
        account = Account(Path(root))
        needed = (sys.base_prefix, sys.prefix, Path(rsi_cli.__file__).parents[1], cache.folder())
        account.prefix = [
            *("unshare", "--mount", "sh", "-ec", f'{_opening(needed)}\nexec "$@"', "sh"),
            *("setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"),
        ]
        try:
            running = processes(account.cluster("up"))
            assert [process.username() for process in running.values()] == ["nobody"] * 5
        finally:
            account.cluster("down")
        assert not account.survivors()


def _opening(needed: Iterable[str | Path]) -> str:
    """Commands that, in a private mount namespace, swap each closed ancestor for one holding only these."""
    holds, covers, binds = [], {}, []
    for descriptor, folder in enumerate(sorted({Path(each).resolve() for each in needed}), start=3):
        closed = [parent for parent in folder.parents if not parent.stat().st_mode & stat.S_IXOTH]
        if closed and folder.exists():
            quoted = shlex.quote(str(folder))
            holds.append(f"exec {descriptor}<{quoted}")
            covers[closed[-1]] = f"mount -t tmpfs -o mode=755 tmpfs {shlex.quote(str(closed[-1]))}"
            binds.append(f"mkdir -p {quoted}; mount -c --bind /proc/self/fd/{descriptor} {quoted}")
    return "\n".join(["umask 022", *holds, *covers.values(), *binds])
