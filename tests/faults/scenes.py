"""What the tests of faults share."""

import json
from contextlib import suppress

import psutil

from tests.support.users import alive, eventually

# Longer than any test, so that only a fault ends the agent.
ENDLESS = {"PI_RSI_FAKE_SECONDS": "600"}


def agents(worker, count=1):
    """The worker's fake agents, once there are exactly that many."""

    def found():
        return len(some := [each for each in worker.family() if _is_agent(each)]) == count and some

    return eventually(found, pause=0.3)


def _is_agent(process):
    with suppress(psutil.Error):
        return "".join(process.cmdline()[3:4]).endswith("fake_agent.py")


def die(processes):
    eventually(lambda: not any(map(alive, processes)), 30)


def attempts(shared, run, step):
    """How each attempt at a step ended; None for one that goes on."""
    query = (
        "SELECT ending FROM attempts a JOIN steps s ON s.id = step_id JOIN runs r ON r.id = s.run_id"
        " WHERE origin = %s AND name = %s ORDER BY a.id"
    )
    return [ending for (ending,) in shared.sql(query, run["project"], step)]


def ended(submitter, run):
    """A run's status is costly, so this asks seldom."""
    return eventually(lambda: (status := submitter.status(run))["state"] == "done" and status, 200, pause=0.7)


def logged(service):
    return [json.loads(line) for line in service.log.read_text().split("\n")[:-1]]


def adopt(submitter, run, current=None, revert=None):
    """Pass the gate as `rsi adopt` does, and return the adoption. `current` is a checkout's surface."""
    client, number = submitter.client, run["run"]

    def result(step):
        def finished():
            view = client.get(f"/runs/{number}/steps/{step['name']}")
            return view["state"] in ("done", "errored") and view

        view = eventually(finished, 280, pause=0.3)
        assert view["error"] is None, view["error"]
        return view

    request = {"revert": revert} | ({"checkout": run["project"], "current": current} if current else {})
    review = result(client.post(f"/runs/{number}/reviews", request, repeatable=True))
    approval = {"review": review["name"], "files": review["review"]["files"]}
    adoption = result(client.post(f"/runs/{number}/approvals", approval, repeatable=True))["adoption"]
    if current:
        client.post(f"/adoptions/{adoption}/events", {"event": "delivered"}, repeatable=True)
    return client.get(f"/adoptions/{adoption}")


def renewed(shared, beyond="0 s"):
    """Wait until every open attempt has renewed its lease, later than `beyond` from now."""
    ((moment,),) = shared.sql("SELECT now() + %s::interval", beyond)
    behind = "SELECT 1 FROM attempts WHERE ending IS NULL AND seen_at < %s"
    eventually(lambda: not shared.sql(behind, moment), pause=0.5)
