"""The dashboard's lists, with 10,000 runs stored against 100."""

import time
from statistics import median

from benchmarks import rig
from rsi_api.ledger.tables import Base
from tests.support.shared import Shared, Site
from tests.support.teams import Team
from tests.web.scenes import Reader, link

FEW, MANY = 100, 10_000
BIG = "project-0"
PAGES = {
    "inbox": "",
    "runs": "runs",
    "older runs": "runs?before=50",
    "pending runs": "runs?show=pending",
    "failed runs, of which there are none": "runs?show=failed",
    "projects": "projects",
    "a project's history": f"project?key={BIG}",
    "a project's runs": f"project/runs?key={BIG}",
    "a project's library": f"project/library?key={BIG}",
    "batches": "batches",
    "a batch": "batches/b1",
    "cluster": "cluster",
    "audit log": "cluster/audit",
}


def measure(rounds: int) -> bool:
    with rig.shared_cluster() as small, rig.shared_cluster() as large:
        readers = [_filled(large, MANY), _filled(small, FEW)]
        met = []
        for name, path in PAGES.items():
            taken = [[timed(reader, path) for reader in readers] for _ in range(5 * rounds)]
            medians = [1000 * median(column) for column in zip(*taken, strict=True)]
            met.append(rig.compare(name, *medians, "ms", at_most=2))
        return all(met)


def timed(reader: Reader, path: str) -> float:
    started = time.perf_counter()
    assert reader.get(path).status == 200
    return time.perf_counter() - started


def copy(cluster: Site, table: str, source: str, **changed: str) -> None:
    """Insert a copy of each row `t` of the table for each row of `source`."""
    columns = {
        c.name: f"t.{c.name}" for c in Base.metadata.tables[table].c if c.name not in ("id", "uid")
    } | changed
    cluster.sql(
        f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(columns.values())} FROM {table} t, {source}"
    )


def _filled(cluster: Shared, runs: int) -> Reader:
    """One loop is run and adopted. The rest are copies of its rows, all in its team."""
    worker, team = cluster.worker().ready(), Team(cluster)
    run = team.ended(team.submit("loop", project=BIG))
    team.approve(run, team.review(run))
    team.until(run, lambda status: (status["reflector"] or "").startswith("wrote"))
    worker.kill(whole=True)
    team.client().post("/batches")

    each = f"generate_series(2, {runs}) n"
    copy(cluster, "projects", f"generate_series(1, {runs // 4}) n", key="'project-' || n")
    copy(cluster, "batches", f"generate_series(2, {runs // 4}) n", number="n")
    copy(
        cluster,
        "runs",
        f"{each}, projects p WHERE p.key = 'project-' || mod(n + 1, 2) * (n + 2) / 4 ORDER BY n",
        number="n",
        key="NULL",
        project_id="p.id",
        batch="(n + 3) / 4",
        outcome="(ARRAY['pending', 'adopted', 'declined', 'unchanged'])[1 + mod(n, 4)]",
    )
    for table in ("steps", "candidates"):
        copy(cluster, table, "runs r WHERE r.number > 1", run_id="r.id")
    copy(
        cluster,
        "approvals",
        "steps s JOIN runs r ON r.id = s.run_id WHERE s.kind = 'review' AND r.number > 1 AND r.outcome = 'adopted'",
        review_id="s.id",
    )
    copy(
        cluster,
        "adoptions",
        "approvals a JOIN steps s ON s.id = a.review_id JOIN runs r ON r.id = s.run_id WHERE r.number > 1",
        number="r.number",
        run_id="r.id",
        approval_id="a.id",
    )
    copy(cluster, "adoption_events", "adoptions a WHERE a.number > 1 ORDER BY a.id, t.id", adoption_id="a.id")
    copy(
        cluster,
        "lessons",
        "adoptions a WHERE a.number > 1 ORDER BY a.id",
        adoption_id="a.id",
        run_id="a.run_id",
    )
    copy(cluster, "audit", f"{each} WHERE t.action = 'approve'")
    cluster.sql("VACUUM ANALYZE")
    assert cluster.sql("SELECT count(*), (SELECT count(*) FROM adoptions) FROM runs") == [(runs, runs // 4)]
    return Reader(link(team.client("admin")))
