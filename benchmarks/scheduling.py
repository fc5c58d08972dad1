"""What the ledger, leases and queues cost, with stand-ins for the bodies of steps."""

import time
from statistics import median

from benchmarks import rig
from tests.support.shared import Shared
from tests.support.submitter import Submitter

STEP_SECONDS = 2
# Snapshot, reference, propose, candidate, compose and final, and with k > 1 the judge.
STAGES = {1: 6, 4: 7}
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
