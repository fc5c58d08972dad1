"""Stopping, retrying and declining a large batch, while other runs of the same projects keep their leases."""

import http.client
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from threading import Event
from urllib.parse import urlsplit

import psycopg

from benchmarks import rig
from tests.support.shared import Shared
from tests.support.submitter import Submitter
from tests.support.users import eventually

RUNS, SAMPLE, OTHERS, SLOTS = 2_000, 100, 4, 16
# A worker renews a lease every second.
LATE_SECONDS = 2
_OTHERS = "SELECT a.id, seen_at, ending FROM attempts a JOIN runs r ON r.id = run_id WHERE batch IS NULL"


def measure(_rounds: int) -> bool:
    with rig.shared_cluster() as cluster, ThreadPoolExecutor() as pool:
        user, done = Submitter(cluster.admin), Event()
        for number in range(OTHERS):
            user.submit(project=f"project-{number * RUNS // OTHERS}")
        worker = rig.stand_in_worker(cluster, "3600", SLOTS)
        eventually(lambda: len(cluster.sql(_OTHERS)) == OTHERS)
        for size in (RUNS, SAMPLE):
            names = (f"project-{number}" for number in range(size))
            members = [{"repo": name, "project": name, "source": user.source} for name in names]
            _post(cluster, "/batches", task="tidy up", fake="valid", members=members)
        sample = cluster.sql("SELECT number FROM runs WHERE batch = 2")
        singly = sum(_post(cluster, f"/runs/{number}/stop") for (number,) in sample) * RUNS / SAMPLE

        watching = pool.submit(_gaps, cluster, done)
        try:
            seconds = _steer(cluster)
            time.sleep(LATE_SECONDS)
        finally:
            done.set()
        gaps, lost = watching.result(), sum(bool(ending) for *_, ending in cluster.sql(_OTHERS))
        failed = worker.log.read_text().count("could not renew")
    late = sum(gap > LATE_SECONDS for gap in gaps)
    print(f"seconds for {RUNS:,} runs:", ", ".join(f"{name} {taken:.2f}" for name, taken in seconds.items()))
    print(
        f"other runs' renewals: {len(gaps)} made, {late} late, {failed} failed, {lost} leases lost;", end=" "
    )
    print(f"the longest gap was {max(gaps):.2f} s", flush=True)
    met = rig.compare(f"stopping {RUNS:,} runs at once and singly", seconds["stop"], singly, "s", at_most=0.1)
    return met and not (late or failed or lost)


def _steer(cluster: Shared) -> dict[str, float]:
    def outcomes() -> list[tuple[str | None, int]]:
        return cluster.sql("SELECT outcome, count(*) FROM runs WHERE batch = 1 GROUP BY outcome")

    seconds = {"stop": _post(cluster, "/batches/1/stop")}
    assert outcomes() == [("aborted", RUNS)]
    seconds["retry"] = _post(cluster, "/batches/1/retry", stopped=True)
    assert outcomes() == [(None, RUNS)]
    scope = {"team": "admin", "batch": 1, "cancel": True, "waiting": True}
    seconds["admin's stop"] = _post(cluster, "/admin/queues/stop", **scope)
    assert outcomes() == [("aborted", RUNS)]
    cluster.sql("UPDATE runs SET outcome = 'pending', reason = NULL WHERE batch = 1")
    seconds["decline"] = _post(cluster, "/batches/1/decline")
    assert outcomes() == [("declined", RUNS)]
    return seconds


def _post(cluster: Shared, path: str, **body: object) -> float:
    """The request's seconds. Unlike the CLI's client, it waits however long that takes."""
    headers = {"Authorization": f"Bearer {cluster.admin_token}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(urlsplit(cluster.url).netloc)) as connection:
        started = time.monotonic()
        connection.request("POST", f"/v1{path}", json.dumps(body), headers)
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return time.monotonic() - started


def _gaps(cluster: Shared, done: Event) -> list[float]:
    """The seconds between the renewals of each other run's lease, and since its last one."""
    seen = defaultdict(set)
    with psycopg.connect(cluster.database_url, autocommit=True) as connection:
        while not done.wait(0.1):
            for attempt, at, _ in connection.execute(_OTHERS):
                seen[attempt].add(at)
        (now,) = connection.execute("SELECT now()").fetchall()[0]
    return [(b - a).total_seconds() for times in seen.values() for a, b in pairwise([*sorted(times), now])]
