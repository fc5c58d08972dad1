"""What the gateway's tests share."""

import json
from dataclasses import dataclass

from rsi_cli.demo.messages import Call, Reply

DEAR = {"input": 15, "output": 75, "cacheRead": 1.5, "cacheWrite": 18.75}


def without_verifier(user):
    user.write(".pi/settings.json", json.dumps({"rsi": {"maxRunMinutes": 30}}))
    return user


def looking(turns, **reply):
    """A solver that lists a folder so many times, and then ends."""

    def script(request):
        if len(request.turns) < turns:
            return Reply(calls=[Call("ls", {"path": "."})], **reply)
        return Reply("Done.", **reply)

    return script


@dataclass
class Booked:
    input: int
    cached: int
    output: int
    usd: float
    estimated: bool
    in_flight: bool
    worker: str


def booked(cluster, run):
    """The ledger's calls for a run, in order."""
    rows = cluster.sql(
        "SELECT input, cache_read, output, c.usd::float, estimated, in_flight, worker FROM calls c "
        "JOIN attempts a ON a.id = attempt_id JOIN runs r ON r.id = c.run_id WHERE number = %s ORDER BY c.id",
        run["run"],
    )
    return [Booked(*row) for row in rows]


def settled(cluster, run):
    """The run's calls once none is in flight, else None."""
    calls = booked(cluster, run)
    return None if any(call.in_flight for call in calls) else calls
