"""Whole batches, through the command line and the local cluster."""

import subprocess
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks import probe_overhead, rig
from rsi_cli.demo.server import ModelServer
from rsi_core.limits import MIB
from tests.support.users import Cluster, User

WIDTH = 2
_ENDS = "SELECT extract(epoch FROM ended_at - min(created_at) OVER ())::float FROM runs ORDER BY 1"
_CLONE_AND_RUN = (
    'git clone --quiet "$0" "$(basename "$0")" && cd "$(basename "$0")" && echo "$TASK" | "$@" >events'
)


def write_list(folder: Path, remotes: list[Path]) -> Path:
    (file := folder / "list").write_text("".join(f"{remote}\n" for remote in remotes))
    return file


def against_xargs(_rounds: int) -> bool:
    with (
        rig.scratch() as folder,
        ModelServer(probe_overhead.script) as model,
        Cluster(folder, rig.search_path(), RSI_SLOTS=str(WIDTH)) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        file = write_list(folder, remotes := rig.remotes(folder / "remotes", 50))
        started = time.monotonic()
        batch = user.json("bulk", "probe", "--max-usd", 100, file, probe_overhead.TASK)
        ours = time.monotonic() - started

        env = user.env | {
            "TASK": f"Task:\n{probe_overhead.TASK}",
            "NODE_COMPILE_CACHE": str(folder / "compile-cache"),
        }
        xargs = ["xargs", "-P", str(WIDTH), "-I{}", "sh", "-c", _CLONE_AND_RUN, "{}", *probe_overhead.BARE_PI]
        started = time.monotonic()
        subprocess.run(xargs, input=file.read_bytes(), cwd=user.folder, env=env, check=True)
        theirs = time.monotonic() - started
        assert (batch["counts"], len(model.calls)) == (
            {"probed": len(remotes)},
            2 * len(remotes) * probe_overhead.TURNS,
        )
    return rig.compare("50 repositories with real pi", ours, theirs, "s", at_most=1.15)


def growth(_rounds: int) -> bool:
    with rig.scratch() as folder:
        remotes = rig.remotes(folder, 1000)
        # The large batch takes minutes, in which a machine's speed drifts, so a small one runs on either side.
        before, (time_, memory), after = (_fake_batch(remotes[:size]) for size in (100, 1000, 100))
    small_time, small_memory = map(fmean, zip(before, after, strict=True))
    met = rig.compare("a fake batch of 1,000 and one of 100", time_, small_time, "s", at_most=11)
    return rig.compare("their memory", memory / MIB, small_memory / MIB, "MiB", at_most=1.5) and met


def _fake_batch(remotes: list[Path]) -> tuple[float, int]:
    """Its seconds on a fresh cluster, and the most that the command, the API and the worker held together."""
    with (
        rig.scratch() as folder,
        ModelServer() as model,
        Cluster(folder, rig.search_path()) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        processes, peak, started = [cluster.process("api"), cluster.process("worker")], 0, time.monotonic()
        child = user.spawn("bulk", "probe", "--fake", write_list(folder, remotes), "tidy up")
        processes.append(psutil.Process(child.pid))
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in processes))
            time.sleep(0.1)
        seconds = time.monotonic() - started
        assert f"({len(remotes):,} probed)" in user.finish(child).out
        ends = [0, *(end for (end,) in cluster.sql(_ENDS)[99::100])]
    print("seconds for each hundred:", *(f"{end - start:.1f}" for start, end in pairwise(ends)), flush=True)
    return seconds, peak
