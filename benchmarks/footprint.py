"""How quickly the command line answers, and how little an idle worker holds."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks import rig
from rsi_cli.demo.server import ModelServer
from rsi_core.limits import MIB
from tests.support.shared import Service
from tests.support.users import Cluster, User


def status(rounds: int) -> bool:
    with (
        rig.scratch() as folder,
        ModelServer() as model,
        Cluster(folder, rig.search_path()) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        user.json("start", "--fake", "tidy up")

        def timed(*command: object) -> float:
            started = time.perf_counter()
            subprocess.run(
                list(map(str, command)), cwd=user.project, env=user.env, capture_output=True, check=True
            )
            return 1000 * (time.perf_counter() - started)

        rsi = Path(sys.executable).with_name("rsi")
        pairs = [
            (timed(rsi, "status", "--json"), timed(sys.executable, "-c", "import click"))
            for _ in range(3 * rounds)
        ]
    return rig.compare("rsi status --json", *map(median, zip(*pairs, strict=True)), "ms", at_most=4)


def idle_worker(_rounds: int) -> bool:
    with rig.shared_cluster() as cluster:
        argv = [sys.executable, "-m", "celery", "-b", cluster.redis_url, "worker", "-P", "threads", "-c", 32]
        env, log = cluster.plain | {"C_FORCE_ROOT": "1"}, cluster.folder / "bare.log"
        bare = Service(argv, env, log, lambda _: "[queues]" in log.read_text())
        cluster.services.append(bare.start())
        workers = cluster.worker(slots=32).ready(), bare.ready()
        time.sleep(10)
        ours, theirs = (sum(process.memory_info().rss for process in each.family()) / MIB for each in workers)
    return rig.compare("a worker with 32 idle slots", ours, theirs, "MiB", at_most=2.5)
