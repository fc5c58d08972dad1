"""Stopping, and starting again after whatever happened."""

import json
import shutil
import subprocess
from contextlib import suppress

import psutil

from tests.cluster.account import MAIN, Account, processes
from tests.support.users import alive, eventually


def test_down_ends_every_process_and_the_next_start_finds_data_token_and_handoffs(shared: Account) -> None:
    shared.cluster("up")
    shared.sql("CREATE TABLE kept AS SELECT '状態' AS word")
    token, handoff = (shared.home / "token").read_text(), shared.handoff()
    sockets = (shared.home / "sockets").readlink()

    assert shared.cluster("down") == {"stopped": True, "next": "rsi cluster status"}
    assert not shared.survivors()
    assert not sockets.exists()
    assert not shared.cluster("down")["stopped"]

    # This start outlives the command that began it.
    record = shared.home / "supervisor.pid"
    with shared.spawn(MAIN, "cluster", "up") as command:
        eventually(record.exists)
        command.kill()
    supervisor = json.loads(record.read_text())["pid"]
    assert shared.cluster("up")["supervisor"] == supervisor
    assert shared.sql("SELECT word FROM kept") == "状態"
    assert (shared.home / "token").read_text() == token
    assert handoff.exists()


def test_the_orphans_of_a_killed_supervisor_are_replaced(shared: Account) -> None:
    old = processes(shared.cluster("up"))
    old["supervisor"].kill()
    eventually(lambda: not shared.cluster("status")["running"])
    assert shared.cluster("up")["running"]
    assert not any(map(alive, old.values()))


def test_after_a_reboot_it_starts_again_and_spares_whoever_has_its_old_pids(shared: Account) -> None:
    supervisor = processes(shared.cluster("up"))["supervisor"]
    shared.sql("CREATE TABLE survived AS SELECT 1 AS one")
    for process in (supervisor, *supervisor.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not shared.survivors())
    shutil.rmtree((shared.home / "sockets").readlink())

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for record in shared.home.glob("*.pid"):
            record.write_text(json.dumps(json.loads(record.read_text()) | {"pid": bystander.pid}))
        (shared.home / "redis.pid").write_text("")
        lock = shared.home / "postgres" / "postmaster.pid"
        lock.write_bytes(b"%d\n%s" % (bystander.pid, lock.read_bytes().partition(b"\n")[2]))

        assert not shared.cluster("status")["running"]
        assert shared.cluster("up")["running"]
        assert bystander.poll() is None
    assert shared.sql("SELECT one FROM survived") == 1


def test_another_version_of_rsi_replaces_an_idle_cluster_which_exits_if_its_home_is_deleted(
    shared: Account,
) -> None:
    old = processes(shared.cluster("up"))
    newer = shared.with_modules({"rsi-99.dist-info/METADATA": "Name: rsi\nVersion: 99\n"})
    assert shared.cluster("status", PYTHONPATH=newer)["supervisor"] == old["supervisor"].pid
    running = processes(shared.cluster("up", PYTHONPATH=newer))
    assert not any(map(alive, old.values()))

    shutil.rmtree(shared.home, ignore_errors=True)
    eventually(lambda: not any(map(alive, running.values())))
