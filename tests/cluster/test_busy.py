"""A cluster with a live run."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.cluster.account import MAIN, Account, processes
from tests.support.users import alive, eventually

SUBMIT = """
import json, os, urllib.request
from rsi_cli import cluster

address = cluster.ensure()
run = {
    "kind": "probe", "task": "wait", "project": "project", "origin": "project", "fake": "valid",
    "source": {"type": "remote", "url": os.getcwd(), "ref": None},
    "overrides": [{"source": "test", "values": {"setup": "sleep 600"}}],
    "handoff": cluster.handoff(cluster.home()),
}
headers = {"Authorization": f"Bearer {address.token}", "Content-Type": "application/json"}
urllib.request.urlopen(urllib.request.Request(f"{address.url}/v1/runs", json.dumps(run).encode(), headers))
"""


def start_endless_run(user: Account, **variables: str) -> None:
    (user.project / "AGENTS.md").write_text("Be brief.\n")
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--message=Begin"]):
        subprocess.run([*git, *arguments], cwd=user.project, env=user.environment, check=True)
    user.python(SUBMIT, **variables)


def sleepers(user: Account) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        family = {child for process in user.survivors() for child in process.children(recursive=True)}
        return [process for process in family if process.name() == "sleep"]
    return []


def test_a_live_run_holds_off_idleness_and_another_installation_and_goes_on_after_down(
    account: Account,
) -> None:
    start_endless_run(account, RSI_IDLE_SECONDS="2")
    eventually(lambda: sleepers(account))
    supervisor = processes(account.cluster("status"))["supervisor"]
    psutil.wait_procs([supervisor], timeout=4)
    assert alive(supervisor)

    before = account.cluster("status")["services"]
    elsewhere = f"import sys, rsi_cli.main; sys.prefix = {sys.prefix + '-other'!r}; {MAIN}"
    assert "stays on" in account.run(elsewhere, "cluster", "up").stderr
    assert account.cluster("status")["services"] == before

    account.cluster("down")
    assert not account.survivors()
    account.cluster("up")
    eventually(lambda: sleepers(account))


def test_an_upgrade_that_keeps_the_version_serves_at_once_and_the_run_and_its_follower_go_on(account):
    source, installed = Path(__file__).parents[2], account.root / "installed"
    for folder in (*source.glob("rsi_*"), source / "alembic"):
        shutil.copytree(folder, installed / folder.name)
    account.environment["PYTHONPATH"] = str(installed)
    start_endless_run(account)
    (first,) = eventually(lambda: sleepers(account))
    follower = account.spawn(MAIN, "watch", "1")
    assert follower.stderr.readline()

    route = installed / "rsi_api/routes/identity.py"
    route.write_text(route.read_text().replace('"/me"', '"/upgraded"'))
    ask = "from rsi_cli.api.client import Client; print(Client.if_running().get('/upgraded')['role'])"

    assert account.python(ask) == "admin"
    assert not alive(first)
    eventually(lambda: sleepers(account))
    assert account.sql("SELECT failures FROM steps") == 0
    account.python(MAIN, "stop", "1")
    assert "aborted" in "".join(follower.communicate())
