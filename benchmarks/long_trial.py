"""Whether a trial's time grows in step with its rollouts, which are stand-ins that take no time."""

from statistics import median

from benchmarks import rig
from tests.support.shared import Service, Shared
from tests.support.submitter import Submitter
from tests.support.users import eventually

SHORT, LONG, SLOTS = 200, 2_000, 8
_ENDED = """
SELECT extract(epoch FROM ended_at - created_at)::float FROM runs WHERE number = %s AND state = 'done'
"""


def measure(rounds: int) -> bool:
    with rig.shared_cluster() as cluster:
        worker = rig.stand_in_worker(cluster, "0", SLOTS)
        # The first steps pay for imports and connections.
        _seconds(cluster, worker, 20)
        pairs = [[_seconds(cluster, worker, size) for size in (LONG, SHORT)] for _ in range(min(rounds, 3))]
    long, short = map(median, zip(*pairs, strict=True))
    return rig.compare(f"a trial of {LONG:,} rollouts and one of {SHORT}", long, short, "s", at_most=11)


def _seconds(cluster: Shared, worker: Service, rollouts: int) -> float:
    user = Submitter(cluster.admin)
    fields, before = user.trial(rollouts), rig.cpu(Postgres=cluster.postgres, worker=worker)
    run = user.submit("trial", settings={"maxParallel": SLOTS}, **fields)
    [(seconds,)] = eventually(lambda: cluster.sql(_ENDED, int(run["run"])), 1200, pause=1)
    after = rig.cpu(Postgres=cluster.postgres, worker=worker)
    rig.print_shares(f"CPU ms for each of {rollouts:,} rollouts", before, after, rollouts)
    assert user.status(run)["rollouts"] == rollouts
    return float(seconds)
