"""The cluster's home and the handoffs in it. Nothing here starts a cluster."""

import json
import os
import re
import stat
import sys
import time
from pathlib import Path

import pytest

from tests.cluster.account import Account

HOME = "from rsi_cli import cluster; print(cluster.home())"


def mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def test_status_and_logs_start_nothing(account: Account) -> None:
    status = account.cluster("status")
    assert (status["running"], status["url"], status["services"]) == (False, None, [])
    assert not any(account.cluster("logs")["logs"].values())
    assert not (account.home / "postgres").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the state folder differs by platform")
def test_the_home_is_by_default_a_private_folder_in_the_users_state(account: Account) -> None:
    home = Path(account.python(HOME, RSI_HOME=""))
    assert home == account.root / ".local/state/rsi"
    assert mode(home) == 0o700


def test_an_empty_folder_is_made_private_but_one_in_use_keeps_its_mode(account: Account) -> None:
    account.home.mkdir()
    for folder in (account.home, account.root):
        folder.chmod(0o755)
        account.python(HOME, RSI_HOME=str(folder))
    assert (mode(account.home), mode(account.root)) == (0o700, 0o755)


def test_a_home_that_others_may_write_to_is_refused(account: Account) -> None:
    account.home.mkdir()
    account.home.chmod(0o1777)
    assert account.refusal()[:2] == (2, "settings")
    assert mode(account.home) == 0o1777


def test_a_home_that_is_a_file_is_refused(account: Account) -> None:
    account.home.touch()
    assert "RSI_HOME" in account.refusal()[2]


def test_a_handoff_holds_the_whole_environment_but_the_token(account: Account) -> None:
    odd = os.fsdecode(b"two\nlines \xff")
    handoff = account.handoff(SOME_API_KEY=odd, RSI_TOKEN="secret")
    environment = json.loads(handoff.read_text())
    assert re.fullmatch("[0-9a-f]{32}", handoff.name)
    assert mode(handoff) == 0o600
    assert environment.items() >= {**account.environment, "SOME_API_KEY": odd}.items()
    assert "RSI_TOKEN" not in environment


def test_a_handoff_is_forgotten_after_a_week(account: Account) -> None:
    old, recent = account.handoff(), account.handoff()
    for handoff, days in ((old, 8), (recent, 6)):
        os.utime(handoff, (time.time() - days * 24 * 3600,) * 2)
    account.handoff()
    assert (old.exists(), recent.exists()) == (False, True)
