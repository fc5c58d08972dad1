"""Claiming a step, and `rsi status`, in a ledger that has grown large or busy."""

import subprocess
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from statistics import median

from benchmarks import rig
from rsi_api.ledger.control.workers import Profile
from rsi_api.ledger.database import Database
from rsi_api.ledger.runs import claims
from rsi_api.ledger.tables import Base
from tests.support.shared import Shared
from tests.support.submitter import Submitter
from tests.support.users import RSI

FINISHED, WAITING, STEPS_PER_RUN = 1_000_000, 10_000, 8
RUNNING, TEAMS = 10_000, 20
_WORKER = Profile("bench", "bench", {"probe": 1, "edit": 1}, ["pi"], None, True)


def measure(rounds: int) -> bool:
    with rig.shared_cluster() as small, rig.shared_cluster() as large:
        for cluster in (small, large):
            _seed(cluster)
        newest = _grow(large, FINISHED)

        def status(cluster: Shared) -> None:
            command = [*RSI, "status", str(newest if cluster is large else 1)]
            subprocess.run(command, cwd=cluster.folder, env=cluster.env, capture_output=True, check=True)

        claiming, asking = _pair(_claim, large, small, 20 * rounds), _pair(status, large, small, 2 * rounds)
    met = rig.compare("a claim in a large ledger", *claiming, "ms", at_most=2)
    return rig.compare("rsi status in a large ledger", *asking, "ms", at_most=2) and met


def crowd(rounds: int) -> bool:
    with rig.shared_cluster() as small, rig.shared_cluster() as busy:
        for cluster in (small, busy):
            _seed(cluster)
        _grow(busy, 4 * RUNNING)
        _crowd(busy)
        claiming = _pair(_claim, busy, small, 20 * rounds)
    return rig.compare(f"a claim beside {RUNNING:,} running steps", *claiming, "ms", at_most=10)


def _pair(action: Callable[[Shared], None], ours: Shared, baseline: Shared, times: int) -> list[float]:
    taken = [[_timed(action, cluster) for cluster in (ours, baseline)] for _ in range(times)]
    return [1000 * median(column) for column in zip(*taken, strict=True)]


@cache
def _database(cluster: Shared) -> Database:
    return Database(cluster.database_url, lambda _: None)


def _claim(cluster: Shared) -> None:
    with _database(cluster).transaction() as session:
        assert claims.claim(session, _WORKER, ["probe", "edit"], timedelta(seconds=20))
        session.rollback()


def _timed(action: Callable[[Shared], None], cluster: Shared) -> float:
    started = time.perf_counter()
    action(cluster)
    return time.perf_counter() - started


def _seed(cluster: Shared) -> None:
    """Run 1 is a whole loop that has ended, and run 2 waits."""
    worker, user = rig.stand_in_worker(cluster, "0", slots=2), Submitter(cluster.admin)
    user.ended(user.submit("loop"))
    worker.kill()
    user.submit("probe")


def _grow(cluster: Shared, finished: int) -> int:
    """Returns the number of the last run that has ended."""

    def copy(table: str, source: str, **changed: str) -> None:
        columns = {c.name: f"t.{c.name}" for c in Base.metadata.tables[table].c if c.name != "id"} | changed
        cluster.sql(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(columns.values())} FROM {table} t, {source}"
        )

    ended = finished // STEPS_PER_RUN + 2
    copy("runs", f"generate_series(3, {ended}) n WHERE t.number = 1", number="n", key="NULL")
    copy("steps", "runs r WHERE t.run_id = 1 AND r.number > 2", run_id="r.id")
    copy("attempts", "steps s WHERE t.id = 1 AND s.run_id > 2", run_id="s.run_id", step_id="s.id")
    copy(
        "runs",
        f"generate_series({ended + 1}, {ended + WAITING}) n WHERE t.number = 2",
        number="n",
        key="NULL",
    )
    copy("steps", f"runs r WHERE t.run_id = 2 AND r.number > {ended}", run_id="r.id")
    cluster.sql("VACUUM ANALYZE")
    counts = dict(cluster.sql("SELECT state, count(*) FROM steps GROUP BY state"))
    assert counts == {"done": finished + STEPS_PER_RUN, "ready": WAITING + 1}
    return ended


def _crowd(cluster: Shared) -> None:
    """Finished steps become running ones, and teams share them and the waiting steps evenly."""
    for _ in range(TEAMS - 1):
        cluster.team()
    newest = f"SELECT id FROM steps WHERE state = 'done' ORDER BY id DESC LIMIT {RUNNING}"
    cluster.sql(f"UPDATE steps SET state = 'running', recorded = NULL WHERE id IN ({newest})")
    cluster.sql(f"UPDATE steps SET team_id = 1 + run_id % {TEAMS} WHERE state <> 'done'")
    # Without a vacuum: running steps lie on pages that have just changed.
    cluster.sql("ANALYZE")
