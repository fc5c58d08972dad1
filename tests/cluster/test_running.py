"""A running cluster, in a long, non-ASCII home below a closed folder, under a locale that does not exist."""

import json
import os
import stat
from http.client import HTTPConnection

import psutil
import pytest

from rsi_cli.cluster.logs import MAX_BYTES
from tests.cluster.account import MAIN, SERVICES, Account, processes
from tests.support.users import alive, eventually

SECRET = "not-for-the-cluster"


@pytest.fixture(scope="module", autouse=True)
def racers(shared: Account) -> list[dict]:
    """What three commands printed that all set out to start the cluster, in a project full of namesakes."""
    for module in ("json", "rsi_api", "rsi_cli", "rsi_worker"):
        (shared.project / f"{module}.py").write_text("raise SystemExit('the project was imported')")
    shell = {"SOME_API_KEY": SECRET, "RSI_TOKEN": SECRET, "RSI_SLOTS": "3"}
    commands = [shared.spawn(MAIN, "cluster", "up", "--json", **shell) for _ in range(3)]
    return [json.loads(command.communicate()[0]) for command in commands]


def test_commands_that_race_start_one_cluster(racers: list[dict]) -> None:
    assert racers[0]["running"]
    assert racers == [racers[0]] * 3


def test_status_names_each_live_service(shared: Account) -> None:
    status = shared.cluster("status")
    assert status["url"].startswith("http://127.0.0.1:")
    assert tuple(service["name"] for service in status["services"]) == SERVICES
    assert all(alive(psutil.Process(service["pid"])) for service in status["services"])


def test_the_cluster_is_detached_from_the_shell_and_the_project(shared: Account) -> None:
    supervisor = processes(shared.cluster("status"))["supervisor"]
    assert os.getsid(supervisor.pid) == supervisor.pid
    assert supervisor.cwd() == str(shared.home)


def test_the_cluster_gets_its_own_settings_and_none_of_the_shells_keys(shared: Account) -> None:
    running = processes(shared.cluster("status"))
    for name in ("supervisor", "api", "worker"):
        assert SECRET not in running[name].environ().values()
        assert running[name].environ()["RSI_SLOTS"] == "3"
    assert running["worker"].cmdline()[-2:] == ["--slots", "3"]
    assert "RSI_LOCAL_TOKEN" not in running["worker"].environ()


def test_only_this_user_can_reach_the_stores_and_the_files(shared: Account) -> None:
    running = processes(shared.cluster("status"))
    assert not running["postgres"].net_connections("inet")
    assert not running["redis"].net_connections("inet")
    for path in (shared.home, *shared.home.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_database_holds_any_text_and_has_room_for_64_slots(shared: Account) -> None:
    assert shared.sql("SHOW server_encoding") == "UTF8"
    assert int(shared.sql("SHOW max_connections")) > 2 * 64


def test_finding_a_running_cluster_imports_nothing_heavy(shared: Account) -> None:
    code = "import sys, rsi_cli.cluster as c; assert c.ensure() == c.running(); print(*sys.modules)"
    assert not {"filelock", "psutil", "pydantic", "rattler", "rich"} & set(shared.python(code).split())


@pytest.mark.parametrize("name", SERVICES)
def test_a_killed_service_comes_back_behind_the_same_address(shared: Account, name: str) -> None:
    before = shared.cluster("status")
    victim = processes(before)[name]
    victim.kill()
    eventually(lambda: not alive(victim) and name in processes(shared.cluster("status")))
    assert shared.cluster("status")["url"] == before["url"]
    eventually(lambda: _is_healthy(before["url"]))


def test_a_log_is_cut_back_to_its_newest_lines(shared: Account) -> None:
    log = shared.home / "logs" / "redis.log"
    # Only the last line passes the bound, since what is written during a cut can be lost.
    with log.open("a") as file:
        file.write("chatter\n" * ((MAX_BYTES - file.tell()) // 8 - 1000) + "the newest line\n")
        file.write("x" * 10_000 + "\n")
    eventually(lambda: MAX_BYTES // 3 < log.stat().st_size < MAX_BYTES and b"newest" in log.read_bytes())
    assert "the newest line" in shared.cluster("logs", "redis")["logs"]["redis"]


def test_logs_shows_the_end_of_every_log_and_cannot_drive_the_terminal(shared: Account) -> None:
    with (shared.home / "logs" / "supervisor.log").open("ab") as file:
        file.write(b"\x1b[2J\xff\n")
    assert set(shared.cluster("logs")["logs"]) == {"supervisor", *SERVICES}
    assert shared.python(MAIN, "cluster", "logs", "supervisor", "--lines", "1", LC_ALL="C.UTF-8") == (
        "\\x1b[2J\ufffd"
    )


def test_another_home_has_its_own_cluster_which_exits_when_idle(shared: Account, account: Account) -> None:
    first = shared.cluster("status")
    handoff = account.handoff()
    second = account.cluster("up", RSI_IDLE_SECONDS="3")
    assert second["url"] != first["url"]
    eventually(lambda: not account.survivors())
    assert not account.cluster("status")["running"]
    assert not handoff.exists()
    assert shared.cluster("status") == first


def _is_healthy(url: str) -> bool:
    connection = HTTPConnection(url.removeprefix("http://"))
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    finally:
        connection.close()
