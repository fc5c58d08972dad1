"""What the gateway's tests share."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from rsi_cli.demo.messages import Call, Reply

DEAR = {"input": 15, "output": 75, "cacheRead": 1.5, "cacheWrite": 18.75}
PAGE = Reply(stream="<!DOCTYPE html>\n<html><title>Sign in to the proxy</title></html>", cost=0)
# The bytes that each token's event takes in each dialect, which span those of recorded streams.
EVENT_BYTES = {"anthropic-messages": 110, "openai-completions": 319, "openai-responses": 220}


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


def broken_calls(api):
    """Replies that the gateway asks for again, each under the words of the note that it leaves."""
    size = EVENT_BYTES[api]
    return {
        "dropped a stream": Reply("Let me look at it.", drop="after", event_bytes=size),
        "closed the connection before any reply": Reply("Let me look at it.", drop="before"),
        "overloaded_error inside a stream": Reply(
            "word" * 1500, stream_error="overloaded_error", event_bytes=size
        ),
        "limits the rate of calls": Reply(
            stream_error="rate_limit_exceeded", error="Please try again in 20ms."
        ),
        "HTTP 529": Reply(status=529, error="Overloaded"),
        "an HTML page": PAGE,
    }


def assert_noted_and_charged_near_their_bills(causes, cluster, run, model):
    """Every other call of the run was broken, beginning with the first."""
    for cause, call, served in zip(causes, booked(cluster, run)[::2], model.calls[::2], strict=True):
        print(f"{cause}: ${call.usd:.4f} for a bill of ${served.usd:.4f}")
        assert served.usd / 2 <= call.usd <= (served.usd and 2 * served.usd + 0.01)
        assert any(cause in note for note in run["notes"])
    assert run["usd"] < 2 < run["uncertain_usd"]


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


@contextmanager
def frozen(cluster):
    worker = cluster.process("worker")
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()
