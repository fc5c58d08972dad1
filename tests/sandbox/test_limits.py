"""No probe takes its worker down, and none outlives it."""

import math
import os
import subprocess
import sys
import time

import pytest

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from rsi_worker.process.descendants import ProcessTable
from rsi_worker.process.resources import CHECK_SECONDS, LimitMonitor, Limits
from tests.sandbox.scenes import artifact, leaving_children, sleepers, worker_above
from tests.support.users import eventually, statuses

pytestmark = pytest.mark.linux

FILL_A_SMALL_DISK = """
import pathlib, sys
from rsi_worker.process.resources import Limits, LimitMonitor
folder = pathlib.Path(sys.argv[1])
watch = LimitMonitor(Limits(2**40, 2**40, 2**40, 1000, folder), 0, None, lambda: None)
with open(folder / "file", "wb", buffering=0) as file:
    (folder / "file").unlink()
    file.write(bytes(7 * 2**20))
    while True:
        watch.excess()
"""


def test_agents_that_pass_a_limit_are_ended_with_the_cause_and_the_worker_goes_on(confined, model, mark):
    excesses = {
        "memory passed the limit of 400 MiB": "python3 -c 'import time; x = b\"x\" * 500 * 2**20; time.sleep(600)'",
        "passed the limit of 40 processes": f"for i in $(seq 60); do sleep {mark} & done",
        "files passed the limit of 64 MiB": "mkdir d; for i in $(seq 10); do head -c 8M /dev/urandom > d/$i; done",
        "output passed the limit of 8 MiB": "head -c 10M /dev/zero | tr '\\0' x",
    }
    commands = iter(excesses.values())
    model.script = lambda request: Reply(
        calls=[Call("bash", {"command": f"{leaving_children(mark)} {next(commands)}; sleep {mark}"})]
    )
    confined.settings(stageTimeoutMs=90_000)

    run = confined.json("probe", "--k", 4, TASK)

    assert list(statuses(run).values()) == ["failed"] * 4
    digests = "".join(artifact(confined, f"{label}.digest") for label in statuses(run))
    assert [cause for cause in excesses if cause not in digests] == []
    assert not sleepers(mark)
    attempts = "SELECT DISTINCT worker, ending FROM attempts WHERE run_id = (SELECT max(id) FROM runs)"
    assert [ending for _, ending in confined.cluster.sql(attempts)] == ["done"]


def test_a_disk_that_is_smaller_than_the_limit_is_not_filled(tmp_path):
    mount = f'mount -t tmpfs -o size=8m tmpfs {tmp_path} && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]

    done = subprocess.run(
        [*inside, sys.executable, "-c", FILL_A_SMALL_DISK, tmp_path],
        capture_output=True,
        timeout=60,
        check=False,
    )

    assert b"DiskFull" in done.stderr


def test_what_a_program_adds_to_a_download_cache_counts_as_its_files_and_what_was_there_does_not(tmp_path):
    (work := tmp_path / "work").mkdir()
    (cache := tmp_path / "cache").mkdir()
    (cache / "earlier").write_bytes(os.urandom(2**22))
    watch = LimitMonitor(Limits(2**40, 2**21, 2**40, 1000, work, [cache]), os.getpid(), None, lambda: None)

    def after_writing(name, size):
        time.sleep(CHECK_SECONDS)
        (cache / name).write_bytes(os.urandom(size))
        # Other programs free space on the same disk, and then the files would not be added up.
        watch._measure_below = math.inf
        return watch.excess()

    assert after_writing("small", 2**20) is None
    assert after_writing("large", 2**21) == "its files passed the limit of 2 MiB"


def test_a_program_is_watched_although_an_unrelated_process_had_its_id_before_an_idle_hour():
    table = ProcessTable(max_age=0)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        table._others.add(program.pid)
        table._read_at = time.monotonic() - 3600

        assert program.pid in [each.pid for each in table.below(os.getpid())]


def test_the_sandbox_dies_with_a_killed_worker(confined, mark):
    confined.settings(verifier=f"{leaving_children(mark)} sleep {mark}")
    confined.spawn("probe", "--fake", TASK)
    eventually(lambda: len(sleepers(mark)) == 4)

    worker_above(sleepers(mark)[0]).kill()

    eventually(lambda: not sleepers(mark))
