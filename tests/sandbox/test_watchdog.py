"""The watchdog by itself, on the path that Linux takes and on the one that macOS takes."""

import os
import sys
import time
from pathlib import Path

import pytest

import rsi_worker
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Ended, Program
from rsi_worker.process.resources import Limits
from rsi_worker.runtime.lease import Lease
from tests.sandbox.scenes import sleepers


def run(command, folder, limits=None, **options):
    # A lease that is not entered never asks its database.
    lease, output = Lease(None, 0, 600, time.monotonic()), Capture()
    program = Program(["sh", "-c", command], {"PATH": os.defpath}, folder, limits=limits)
    return processes.run(program, lease, 60, output, **options), output.text


@pytest.mark.parametrize("adopt_orphans", [False, pytest.param(True, marks=pytest.mark.linux)])
def test_children_that_left_their_parent_and_its_session_are_killed(tmp_path, mark, adopt_orphans):
    setsid = "perl -MPOSIX -e 'setsid; exec @ARGV'"
    start = " ".join(f"({way} sleep {mark} >/dev/null 2>&1 &);" for way in ("nohup", setsid))
    wait = f"until [ $(pgrep -f '^sleep {mark}' | wc -l) -eq 2 ]; do sleep 0.05; done"

    ended, _ = run(f"{start} {wait}", tmp_path, adopt_orphans=adopt_orphans)

    assert ended == Ended(0)
    assert not sleepers(mark)


def test_orphans_that_have_ended_do_not_count_as_processes(tmp_path):
    limits = Limits(memory=2**40, disk=2**40, output=2**40, processes=30, folder=tmp_path)

    ended, _ = run("for i in $(seq 60); do (true &); sleep 0.01; done; sleep 1", tmp_path, limits)

    assert ended == Ended(0)


def test_threads_without_end_count_like_processes(tmp_path):
    limits = Limits(memory=2**40, disk=2**40, output=2**40, processes=5, folder=tmp_path)
    threads = (
        "import threading, time; [threading.Thread(target=time.sleep, args=[30]).start() for _ in range(60)]"
    )

    ended, _ = run(f"{sys.executable} -c '{threads}'", tmp_path, limits)

    assert ended.killed == "it passed the limit of 40 threads"


def test_only_the_sandbox_names_proc():
    top = Path(rsi_worker.__file__).parent
    naming = [path for path in top.rglob("*.py") if '"/proc' in path.read_text()]

    assert naming
    assert {path.parent for path in naming} == {top / "sandbox"}
