"""What must hold once the faults are over. Each check returns the rules that it finds broken."""

from collections import Counter
from contextlib import suppress

import psutil

from tests.faults.chaos.load import OUTCOMES
from tests.support.users import alive, eventually

# Each query finds the rows that break its rule. The cluster goes on looking at pushed branches, in `track` steps, and
# a lost look is followed by a new step.
AT_REST = {
    "a run is stuck": "SELECT origin FROM runs WHERE state <> 'done'",
    "a step is stuck": "SELECT id FROM steps WHERE state IN ('ready', 'running') AND kind <> 'track'",
    "an attempt is open": """
        SELECT a.id FROM attempts a JOIN steps s ON s.id = step_id WHERE ending IS NULL AND kind <> 'track'""",
    "a lock is held": "SELECT run_id FROM locks",
    "dollars are reserved": "SELECT id FROM calls WHERE in_flight",
}
ONCE = {
    "a step has not exactly one result": """
        SELECT s.id, s.name, s.recorded FROM steps s
        WHERE kind <> 'track' AND (SELECT count(*) FROM attempts WHERE step_id = s.id AND ending = 'done') <> 1""",
    "a finished step ran again": """
        SELECT a.step_id FROM attempts a JOIN attempts later ON later.step_id = a.step_id AND later.id > a.id
        WHERE a.ending = 'done'""",
    "a step was taken while another attempt had its lease": """
        SELECT a.step_id FROM attempts a JOIN attempts later ON later.step_id = a.step_id AND later.id > a.id
        WHERE a.ending = 'lost' AND later.started_at < a.lease_until""",
    "a run has not as many adoptions as it should": """
        SELECT origin FROM runs r
        WHERE (SELECT count(*) FROM adoptions WHERE run_id = r.id) <> (outcome = 'adopted')::int""",
    "an adoption has not one delivery and one lesson": """
        SELECT id FROM adoptions a WHERE (SELECT count(*) FROM lessons WHERE adoption_id = a.id) <> 1
        OR ARRAY(SELECT kind FROM adoption_events WHERE adoption_id = a.id ORDER BY id) <> '{issued,delivered}'""",
    "a run's dollars are not the sum of its calls": """
        SELECT origin FROM runs r WHERE usd <> (SELECT coalesce(sum(usd), 0) FROM calls WHERE run_id = r.id)""",
    "a team's dollars are not the sum of its calls": """
        SELECT name FROM teams t WHERE (SELECT coalesce(sum(usd), 0) FROM daily_spend WHERE team_id = t.id)
        <> (SELECT coalesce(sum(usd), 0) FROM calls WHERE team_id = t.id)""",
}


def ledger(shared, kinds):
    # Lessons are written after an adoption, and a dead worker's calls are settled after its lease.
    with suppress(AssertionError):
        eventually(lambda: not any(map(shared.sql, AT_REST.values())), pause=0.5)
    broken = [f"{rule}: {rows}" for rule, query in (AT_REST | ONCE).items() if (rows := shared.sql(query))]
    found = Counter(shared.sql("SELECT origin, outcome FROM runs"))
    wanted = Counter((f"project-{index}", OUTCOMES[kind]) for index, kind in enumerate(kinds))
    if found != wanted:
        broken.append(f"runs should have ended as {list(wanted - found)}, not as {list(found - wanted)}")
    return broken


def spend(shared, model):
    """Each call that was served is booked at its price, or at an estimate if its answer was lost."""
    most = "round((usd + uncertain_usd) * 1e9)::bigint"
    calls = shared.sql(f"SELECT {most}, estimated FROM calls WHERE {most} > 0")
    served = Counter(round(call.usd * 1e9) for call in model.calls)
    exact = Counter(usd for usd, estimated in calls if not estimated)
    rules = {
        "nothing was spent": not served,
        "a call was booked twice, or was never served": exact - served,
        "a call was served and not booked": served.total() > len(calls),
        "more was served than is booked or uncertain": sum(usd for usd, _ in calls) < sum(served.elements()),
    }
    return [rule for rule, broken in rules.items() if broken]


def processes(shared):
    """Whatever workers start works in the cluster's folder, or runs in a sandbox that names it."""
    services = {process for service in shared.services for process in service.family()}
    services |= {psutil.Process(), *psutil.Process().parents()}
    return [
        f"a process is left: {process.pid} {process.info['cmdline']}"
        for process in psutil.process_iter(["cwd", "cmdline", "ppid"])
        if f"{shared.folder}/" in f"{process.info['cwd']}/ {process.info['cmdline']}"
        and process not in services
        and process.info["ppid"] != shared.postgres.child.pid
        and alive(process)
    ]


def figures(shared, model):
    counted = "SELECT (SELECT count(*) FROM steps), (SELECT count(*) FROM adoptions)"
    booked = "SELECT estimated, count(*), round(sum(usd), 6)::float FROM calls GROUP BY estimated"
    return dict(zip(("steps", "adoptions"), shared.sql(counted)[0], strict=True)) | {
        "attempts": dict(shared.sql("SELECT ending, count(*) FROM attempts GROUP BY ending")),
        "served": {"calls": len(model.calls), "usd": round(model.usd, 6)},
        **{
            "estimated" if estimated else "booked": {"calls": count, "usd": usd}
            for estimated, count, usd in shared.sql(booked)
        },
    }
