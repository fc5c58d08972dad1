"""A cluster with a live run."""

import subprocess
from contextlib import suppress

import psutil

from tests.cluster.account import Account, processes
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


def test_a_live_run_holds_off_idleness_and_upgrades_and_goes_on_after_down(account: Account) -> None:
    start_endless_run(account, RSI_IDLE_SECONDS="2")
    eventually(lambda: sleepers(account))
    before = account.cluster("status")

    newer = account.with_modules({"rsi-99.dist-info/METADATA": "Name: rsi\nVersion: 99\n"})
    assert account.cluster("up", PYTHONPATH=newer)["services"] == before["services"]
    supervisor = processes(before)["supervisor"]
    psutil.wait_procs([supervisor], timeout=4)
    assert alive(supervisor)

    account.cluster("down")
    assert not account.survivors()
    account.cluster("up")
    eventually(lambda: sleepers(account))
