"""What the ledger, leases and queues cost, with stand-ins for the bodies of steps."""

import sys
import time
from pathlib import Path
from statistics import median

from benchmarks import canvas, parts, rig
from tests.support.shared import Service, Shared
from tests.support.submitter import Submitter
from tests.support.users import eventually

STEP_SECONDS = 2
# Snapshot, reference, propose, candidate, compose and final, and with k > 1 the judge.
STAGES = {1: 6, 4: 7}
RUNS, STEPS_PER_RUN, SLOTS = 100, 8, 8
STEPS = RUNS * STEPS_PER_RUN
_LIFETIME = "SELECT extract(epoch FROM ended_at - created_at)::float FROM runs WHERE number = %s"


def critical_path(rounds: int) -> bool:
    met = []
    with rig.shared_cluster() as cluster:
        rig.stand_in_worker(cluster, str(STEP_SECONDS), slots=16)
        user = Submitter(cluster.admin)
        for k, stages in STAGES.items():
            runs = [
                user.ended(user.submit("loop", settings={"k": k, "maxParallel": 16}))
                for _ in range(min(rounds, 3))
            ]
            assert {run["rollouts"] for run in runs} == {4 * k}
            seconds = median(cluster.sql(_LIFETIME, int(run["run"]))[0][0] for run in runs)
            met.append(rig.compare(f"a run with k={k}", seconds, stages * STEP_SECONDS, "s", at_most=1.1))
    return all(met)


def throughput(rounds: int) -> bool:
    with rig.shared_cluster() as cluster:
        worker = rig.stand_in_worker(cluster, "0", SLOTS)
        url = cluster.redis_url.removesuffix("0") + "1"
        canvas.app.conf.update(broker_url=url, result_backend=url)
        baseline = start_canvas_worker(cluster, url, SLOTS)
        pairs = [
            (_ledger_rate(cluster, worker), _canvas_rate(cluster, baseline)) for _ in range(min(rounds, 3))
        ]
    ours, theirs = map(median, zip(*pairs, strict=True))
    return rig.compare("empty steps", ours, theirs, "a second", at_least=0.8)


def start_canvas_worker(cluster: Shared, url: str, slots: int) -> Service:
    env = cluster.plain | {"CANVAS_URL": url, "PYTHONPATH": str(Path(__file__).parent), "C_FORCE_ROOT": "1"}
    argv = [sys.executable, *canvas.WORKER, "-c", slots]
    worker = Service(argv, env, cluster.folder / "canvas.log", lambda own: "[queues]" in own.log.read_text())
    cluster.services.append(worker.start())
    return worker.ready()


def _ledger_rate(cluster: Shared, worker: Service) -> float:
    """Submitting is left out of both rates: all runs wait before the first step may start."""

    def used() -> dict[str, float]:
        return rig.cpu(Postgres=cluster.postgres, Redis=cluster.redis, worker=worker) | parts.read(worker)

    user = Submitter(cluster.admin)
    cluster.admin.post("/admin/queues/pause")
    for _ in range(RUNS):
        user.submit("loop")
    before, started = used(), time.time()
    cluster.admin.post("/admin/queues/resume")
    eventually(lambda: not cluster.sql("SELECT 1 FROM runs WHERE state <> 'done' LIMIT 1"), 600, pause=1)
    rig.print_shares("CPU ms and counts for a step", before, used(), STEPS)
    return STEPS / (cluster.sql("SELECT extract(epoch FROM max(ended_at))::float FROM runs")[0][0] - started)


def _canvas_rate(cluster: Shared, worker: Service) -> float:
    canvas.app.control.cancel_consumer("celery", reply=True)
    results = [canvas.run().apply_async() for _ in range(RUNS)]
    before, started = rig.cpu(Redis=cluster.redis, worker=worker), time.time()
    canvas.app.control.add_consumer("celery")
    eventually(lambda: all(result.ready() for result in reversed(results)), pause=1)
    rig.print_shares("CPU ms for a canvas task", before, rig.cpu(Redis=cluster.redis, worker=worker), STEPS)
    # Otherwise each result would unsubscribe as it is collected, from a Redis that is gone by then.
    canvas.app.backend.result_consumer.subscribed_to.clear()
    return STEPS / (max(result.date_done.timestamp() for result in results) - started)


def utilisation(_rounds: int) -> bool:
    slots, seconds, window = 64, 10, 40
    with rig.shared_cluster() as cluster:
        worker = rig.stand_in_worker(cluster, str(seconds), slots)
        source = Submitter(cluster.admin).source
        members = [{"repo": str(n), "project": str(n), "source": source} for n in range(400)]
        cluster.admin.post("/batches", {"task": "wait", "fake": "valid", "members": members})
        started, before = time.time(), rig.cpu(Postgres=cluster.postgres, worker=worker)
        time.sleep(waited := window + seconds + 1)
        after = rig.cpu(Postgres=cluster.postgres, worker=worker)
        rig.print_shares("CPU ms for a second of a slot", before, after, slots * waited)
        spans = [(start, end) for _, start, end in bodies(cluster)]
    busy = sum(max(0, min(end, started + window) - max(start, started)) for start, end in spans)
    return rig.compare(
        f"{slots} slots in their first {window} s", busy, slots * window, "s busy", at_least=0.95
    )


def bodies(cluster: Shared) -> list[tuple[str, float, float]]:
    lines = map(str.split, (cluster.folder / "bodies").read_text().splitlines())
    return [(kind, float(start), float(end)) for kind, start, end in lines]
